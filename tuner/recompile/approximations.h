#pragma once

#include <set>

#include "ptx/body.h"

// Given a constant, ptxas works out an approximate instruction such as rsqrt.approx itself, and gets other
// bits than the GPU. So the translation hides from it each operand that could newly become one.
namespace warpwise::tuner::recompile {

// The registers that are neither a literal already, nor always computed from a load of global or shared
// memory.
std::set<uint32_t> registers_that_may_fold(const ptx::Body& body);

inline bool is_approximate(const ptx::Instruction& instruction) {
  return instruction.has(".approx") || instruction.has(".full");
}

}  // namespace warpwise::tuner::recompile
