#pragma once

#include <functional>

#include "ptx/body.h"
#include "tuner/proof/indices.h"

namespace warpwise::tuner {

// A step on the way to `blockIdx.x == 0 && threadIdx.x == 0`. Neither half is the same in every shape, but
// the whole is true of the same thread.
//
// It describes an integer that is 0, or a predicate that is true, exactly if all of `indices` are 0 and some
// other condition holds that is the same in every shape. With no indices it is any invariant value.
struct ZeroTest {
  IndexSet indices;
  bool is_negated = false;  // of a predicate

  [[nodiscard]] ZeroTest negated() const { return {indices, !is_negated}; }
};

// Empty if the operand is no such test.
using TestOfOperand = std::function<std::optional<ZeroTest>(const ptx::Operand&)>;

// The test that an instruction's destination holds, if any.
std::optional<ZeroTest> zero_test_from(const ptx::Instruction& instruction, const TestOfOperand& test_of);

}  // namespace warpwise::tuner
