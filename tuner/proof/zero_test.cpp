#include "tuner/proof/zero_test.h"

#include "tuner/proof/arithmetic.h"

namespace warpwise::tuner {
namespace {

using MaybeTest = std::optional<ZeroTest>;

// "a and b" of two tests, or by De Morgan "not a or not b" of two negated ones.
MaybeTest both(const MaybeTest& one, const MaybeTest& other, bool are_negated) {
  const auto fits = [&](const MaybeTest& test) {
    return test && (test->indices.none() || test->is_negated == are_negated);
  };
  return fits(one) && fits(other) ? MaybeTest({one->indices | other->indices, are_negated}) : std::nullopt;
}

bool is_zero(const ptx::Operand& operand) {
  return operand.kind == ptx::Operand::Kind::kInteger && operand.value == 0;
}

MaybeTest from_comparison(const ptx::Instruction& setp, const TestOfOperand& test_of) {
  const std::span<const ptx::Operand> sources = setp.sources();
  if (!(setp.has(".eq") || setp.has(".ne")) || sources.size() < 2 ||
      !(is_zero(sources[0]) || is_zero(sources[1])))
    return std::nullopt;
  MaybeTest test = test_of(sources[is_zero(sources[0]) ? 1 : 0]);
  if (test && setp.has(".ne")) test = test->negated();
  if (sources.size() == 2) return test;
  return setp.has(".and") || setp.has(".or") ? both(test, test_of(sources[2]), setp.has(".or"))
                                             : std::nullopt;
}

}  // namespace

MaybeTest zero_test_from(const ptx::Instruction& instruction, const TestOfOperand& test_of) {
  const std::string_view opcode = instruction.opcode;
  const std::span<const ptx::Operand> sources = instruction.sources();
  if (instruction.modifiers.empty() || sources.empty()) return std::nullopt;
  if (instruction.has(".pred")) {
    const MaybeTest first = test_of(sources[0]);
    if (opcode == "mov") return first;
    if (opcode == "not") return first ? MaybeTest(first->negated()) : std::nullopt;
    const bool is_logic = (opcode == "and" || opcode == "or") && sources.size() == 2;
    return is_logic ? both(first, test_of(sources[1]), opcode == "or") : std::nullopt;
  }
  // A narrower type would miss the high bits of blockIdx.
  if (integer_type(instruction.modifiers.back()).value_or(IntegerType()).bits < 32) return std::nullopt;
  if (opcode == "or" && sources.size() == 2) return both(test_of(sources[0]), test_of(sources[1]), false);
  return opcode == "setp" ? from_comparison(instruction, test_of) : std::nullopt;
}

}  // namespace warpwise::tuner
