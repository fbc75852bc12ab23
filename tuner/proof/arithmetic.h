#pragma once

#include <span>

#include "tuner/proof/algebra.h"

namespace warpwise::tuner {

// The exact result of an integer instruction on its plain source operands. Empty if that is no polynomial of
// them, or is one only if something does not overflow that cannot be bounded.
std::optional<Value> exact_result(const Instruction& instruction, std::span<const Value> sources,
                                  Algebra& algebra);

}  // namespace warpwise::tuner
