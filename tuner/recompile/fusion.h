#pragma once

#include <set>

#include "ptx/body.h"

// ptxas may fuse a multiply and an add that name no rounding. In the translation only the pairs that the
// original has stay so, and all others get ".rn". A constant that removes a branch between two of those then
// changes nothing.
namespace warpwise::tuner::recompile {

struct Fusions {
  std::set<const ptx::Instruction*> paired;
  bool is_possible = false;  // some product reaches a sum, if only by way of a selection
};
Fusions find_fusions(const ptx::Body& body);

// Whether it is a float's add, sub or mul that names no rounding.
bool is_unrounded(const ptx::Instruction& instruction);

}  // namespace warpwise::tuner::recompile
