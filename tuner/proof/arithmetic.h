#pragma once

#include <span>

#include "ptx/body.h"
#include "tuner/proof/algebra.h"

namespace warpwise::tuner {

struct IntegerType {
  int bits = 0;
  bool is_signed = false;
};
// Of a modifier such as ".s32". Empty for any other.
std::optional<IntegerType> integer_type(std::string_view modifier);

// The exact result of an integer instruction on its plain source operands. Empty if that is no polynomial of
// them, or is one only if something does not overflow that cannot be bounded.
std::optional<Value> exact_result(const ptx::Instruction& instruction, std::span<const Value> sources,
                                  Algebra& algebra);

}  // namespace warpwise::tuner
