#include "tuner/proof/data_flow.h"

#include <algorithm>

#include "tuner/proof/allow_list.h"
#include "tuner/proof/arithmetic.h"
#include "tuner/proof/registers.h"
#include "tuner/proof/zero_test.h"

namespace warpwise::tuner {
namespace {

using ptx::Instruction;
using ptx::Operand;

constexpr int kMaxPasses = 64;
// Past these a value is taken as one unknown, which keeps the work for an instruction bounded.
constexpr size_t kMaxInvariantTerms = 8;
constexpr size_t kMaxTerms = 32;
constexpr size_t kMaxDegree = 8;

// An integer, or a name with nothing around it: no address, vector, negation or video selector.
bool is_plain(const Operand& operand) {
  return operand.kind == Operand::Kind::kInteger ||
         (operand.kind == Operand::Kind::kName && (operand.component.empty() || index_id_of(operand)));
}

bool have_same_target(const Instruction& one, const Instruction& other) {
  return one.opcode == other.opcode &&
         std::ranges::equal(
             one.operands, other.operands, {}, [](const Operand& label) { return label.symbol.number; },
             [](const Operand& label) { return label.symbol.number; });
}

class IndexFollower {
 public:
  IndexFollower(const LiveCode& code, AxisPair pair)
      : code_(code), body_(*code.body), pair_(pair), algebra_(pair), registers_(body_.registers, algebra_) {}

  Flow follow() {
    for (int pass = 0; pass < kMaxPasses; ++pass) {
      registers_.begin_pass();
      zero_tests_.clear();
      for (const Operand& parameter : body_.parameters) {
        if (parameter.is_register())
          registers_.write(parameter.symbol.number, Value{algebra_.temporary_atom()});
      }
      for (const Instruction* instruction : code_.instructions) {
        if (!step(instruction)) return {misuse_in(split_test_ ? split_test_->branch : instruction)};
      }
      if (split_test_) return {misuse_in(split_test_->branch)};
      if (!are_invariant(body_.results)) return {misuse_in(nullptr)};
      if (!registers_.has_changed()) return {"", algebra_.limits()};
    }
    return {"has too many loops for the proof to finish"};
  }

 private:
  // `if (blockIdx.x == 0 && threadIdx.x == 0)` as two branches to one place, after the first of them.
  struct SplitTest {
    const Instruction* branch;
    IndexSet indices;
    std::vector<uint32_t> written;  // since then, and so not in every shape
  };

  // Returns whether what the instruction does is the same in every shape.
  bool step(const Instruction* instruction) {
    if (instruction == nullptr) {
      registers_.at_label();
      return !split_test_;
    }
    if (ptx::is_listed(" bra brx ret exit ", instruction->opcode)) return jump(*instruction);
    if (split_test_ && !is_pure(*instruction)) return false;
    if (instruction->guard && !is_invariant(*instruction->guard)) return false;
    const Operand* target = instruction->destination();
    if (target != nullptr && target->is_register() && is_plain(*target) && is_pure(*instruction)) {
      if (const MaybeValue result = compute(*instruction)) {
        write(*instruction, *target, result);
        return true;
      }
      if (!are_invariant(instruction->sources())) return write_zero_test(*instruction, *target);
    }
    if (!are_invariant(instruction->sources())) return false;
    if (target == nullptr) return true;
    const std::string name = is_plain(*target) ? name_of_constant_result(*instruction) : "";
    for_each_name(*target, [&](const Operand& written) {
      write(*instruction, written,
            Value{name.empty() ? algebra_.temporary_atom() : algebra_.constant_atom(name)});
    });
    return true;
  }

  bool jump(const Instruction& branch) {
    registers_.at_jump();
    if (!are_invariant(branch.operands) || (branch.opcode == "ret" && !are_invariant(body_.results)))
      return false;
    if (!split_test_ && (!branch.guard || is_invariant(*branch.guard))) return true;

    // Threads that fail either half of the test must arrive at one place, and have done nothing on the way.
    const std::optional<ZeroTest> test = branch.guard ? zero_test_of(*branch.guard) : std::nullopt;
    if (!test || (test->indices.any() && !test->is_negated) || branch.opcode == "brx") return false;
    if (branch.opcode == "ret" && !body_.results.empty()) return false;
    if (!split_test_) split_test_ = {&branch};
    if (!have_same_target(branch, *split_test_->branch)) return false;
    split_test_->indices |= test->indices;
    if (split_test_->indices != algebra_.changing_indices()) return true;
    for (const uint32_t number : split_test_->written) {
      registers_.forget_after_label(number);
      zero_tests_.erase(number);
    }
    split_test_.reset();
    return true;
  }

  MaybeValue compute(const Instruction& instruction) {
    std::vector<Value> sources;
    for (const Operand& operand : instruction.sources()) {
      MaybeValue source = is_plain(operand) ? read(operand) : std::nullopt;
      if (!source) return std::nullopt;
      sources.push_back(std::move(*source));
    }
    if (instruction.opcode == "selp" && sources.size() == 3 && algebra_.is_invariant(sources[2].polynomial))
      return registers_.either(sources[0], sources[1]);
    MaybeValue result = exact_result(instruction, sources, algebra_);
    if (!result) return std::nullopt;
    const size_t most = algebra_.is_invariant(result->polynomial) ? kMaxInvariantTerms : kMaxTerms;
    return result->polynomial.terms().size() <= most && result->polynomial.degree() <= kMaxDegree
               ? result
               : std::nullopt;
  }

  bool write_zero_test(const Instruction& instruction, const Operand& target) {
    const auto test =
        zero_test_from(instruction, [&](const Operand& source) { return zero_test_of(source); });
    if (!test) return false;
    if (test->indices == algebra_.changing_indices() && target.symbol.variable->has(".pred")) {
      write(instruction, target, Value{algebra_.temporary_atom()});
      return true;
    }
    // With one writer the register holds this test wherever it is read.
    if (instruction.guard || code_.writers[target.symbol.number].size() != 1) return false;
    zero_tests_[target.symbol.number] = *test;
    write(instruction, target, std::nullopt);
    return true;
  }

  std::optional<ZeroTest> zero_test_of(const Operand& operand) {
    if (operand.kind == Operand::Kind::kUnary && operand.text == "!") {
      const auto test = zero_test_of(operand.parts[0]);
      return test ? std::optional(test->negated()) : std::nullopt;
    }
    if (!is_plain(operand)) return std::nullopt;
    if (operand.is_register() && zero_tests_.contains(operand.symbol.number))
      return zero_tests_[operand.symbol.number];
    const MaybeValue value = read(operand);
    if (value && algebra_.is_invariant(value->polynomial)) return ZeroTest();
    for (uint32_t id = 0; value && value->bits >= 32 && id < kIndexCount; ++id) {
      if (algebra_.changing_indices().test(id) && value->polynomial == algebra_.index(id))
        return ZeroTest{IndexSet().set(id)};
    }
    return std::nullopt;
  }

  // A name for a result that is the same each time that the instruction runs. Empty if it may not be.
  std::string name_of_constant_result(const Instruction& instruction) {
    // The compiler loads a parameter again rather than keep it.
    const ptx::SimpleAddress address = body_.kernel_parameter_in(instruction);
    if (address.base != nullptr) {
      const std::string_view type = instruction.modifiers.empty() ? "" : instruction.modifiers.back();
      // With its type elsewhere, two loads of different widths could get one name.
      if (integer_type(type))
        return std::string(address.base->text).append(type) + "+" + std::to_string(address.offset);
    }
    const auto is_constant_value = [](const MaybeValue& value) {
      return value && Algebra::is_constant_in_call(value->polynomial);
    };
    const bool is_constant = address.base != nullptr ||
                             (is_pure(instruction) && all_names(instruction.sources(), is_constant_value));
    return is_constant ? std::to_string(reinterpret_cast<uintptr_t>(&instruction)) : "";
  }

  template <typename Holds>
  bool all_names(std::span<const Operand> operands, Holds holds) {
    bool all = true;
    for (const Operand& operand : operands)
      for_each_name(operand, [&](const Operand& name) { all = all && holds(read(name)); });
    return all;
  }

  bool are_invariant(std::span<const Operand> operands) {
    return all_names(operands, [&](const MaybeValue& value) {
      if (value && algebra_.is_invariant(value->polynomial)) return true;
      misused_ = value;
      return false;
    });
  }
  bool is_invariant(const Operand& operand) { return are_invariant({&operand, 1}); }

  MaybeValue read(const Operand& operand) {
    if (const auto index = index_id_of(operand)) return Value{algebra_.index(*index), 32};
    if (operand.kind == Operand::Kind::kInteger) return Value{Polynomial::constant(operand.value)};
    return operand.is_register() ? registers_.read(operand.symbol.number) : Value{algebra_.temporary_atom()};
  }

  void write(const Instruction& instruction, const Operand& name, const MaybeValue& value) {
    if (!name.is_register()) return;
    const uint32_t number = name.symbol.number;
    registers_.write(number, instruction.guard ? registers_.either(registers_.read(number), value) : value);
    if (split_test_) split_test_->written.push_back(number);
  }

  // A null instruction stands for the function's end.
  [[nodiscard]] std::string misuse_in(const Instruction* instruction) const {
    const std::string block(1, occupancy::kAxisNames[pair_.block]);
    const std::string grid(1, occupancy::kAxisNames[pair_.grid]);
    const bool is_size =
        misused_ && (misused_->polynomial == Polynomial::of(index_id(Index::kBlockSize, pair_.block)) ||
                     misused_->polynomial == Polynomial::of(index_id(Index::kGridSize, pair_.grid)));
    const std::string what =
        is_size ? "blockDim." + block + " or gridDim." + grid + " other than in their product"
                : "its thread or block number other than as blockIdx." + grid + " * blockDim." + block +
                      " + threadIdx." + block;
    return "uses " + what + " (" + (instruction == nullptr ? "in its result" : body_.describe(*instruction)) +
           ")";
  }

  const LiveCode& code_;
  const ptx::Body& body_;
  AxisPair pair_;
  Algebra algebra_;
  Registers registers_;
  std::map<uint32_t, ZeroTest> zero_tests_;  // by register
  std::optional<SplitTest> split_test_;
  MaybeValue misused_;  // the last value that was needed to be invariant, and was not
};

}  // namespace

Flow follow_indices(const LiveCode& code, AxisPair pair) { return IndexFollower(code, pair).follow(); }

}  // namespace warpwise::tuner
