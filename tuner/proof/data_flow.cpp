// Between two labels every register has an exact value. Across them it has a summary of all the values that
// it holds at any jump or label, so the order of the blocks does not matter. That is sound because every
// branch is shown to go the same way in every shape: a choice among values with one shape part has that shape
// part.

#include "tuner/proof/data_flow.h"

#include <algorithm>

#include "tuner/proof/allow_list.h"
#include "tuner/proof/arithmetic.h"

namespace warpwise::tuner {
namespace {

constexpr int kMaxPasses = 64;
// Past these a value is taken as one unknown, which keeps the work for an instruction bounded.
constexpr size_t kMaxInvariantTerms = 8;
constexpr size_t kMaxTerms = 32;
constexpr size_t kMaxDegree = 6;

// Empty if its shape part is not known.
using Known = std::optional<Value>;

struct Summary {
  std::optional<Polynomial> shape_part;
  std::optional<Polynomial> rest;  // empty if it is not always the same
  int bits = 64;

  bool operator==(const Summary&) const = default;
};

class Follower {
 public:
  Follower(const Body& body, AxisPair pair)
      : body_(body), pair_(pair), algebra_(pair), summaries_(body.registers) {}

  Flow follow() {
    for (int pass = 0; pass < kMaxPasses; ++pass) {
      has_changed_ = false;
      current_.clear();
      written_.clear();
      for (const Instruction& instruction : body_.instructions) {
        if (!step(instruction)) return {complaint_about(instruction)};
      }
      if (!has_changed_) return {"", algebra_.limits()};
    }
    return {"has too many loops for the proof to settle"};
  }

 private:
  bool step(const Instruction& instruction) {
    if (instruction.opcode.empty()) {
      summarise();
      current_.clear();
      return true;
    }
    if (instruction.guard && !is_invariant(*instruction.guard)) return false;
    if (effect_of(instruction) == Effect::kActs || instruction.operands.empty()) {
      if (instruction.opcode == "bra" || instruction.opcode == "brx") summarise();
      return std::ranges::all_of(instruction.operands,
                                 [&](const Operand& operand) { return is_invariant(operand); });
    }
    const std::span<const Operand> sources = std::span(instruction.operands).subspan(1);
    const Operand& target = instruction.operands[0];
    if (const Known result = target.is_plain ? compute(instruction, sources) : std::nullopt) {
      write(instruction, target.leaves[0], *result);
      return true;
    }
    if (!std::ranges::all_of(sources, [&](const Operand& operand) { return is_invariant(operand); }))
      return false;
    const bool is_steady = target.is_plain && gives_steady_result(instruction, sources);
    for (const Leaf& leaf : target.leaves)
      write(instruction, leaf, {is_steady ? algebra_.steady(name_of(instruction)) : algebra_.passing()});
    return true;
  }

  Known compute(const Instruction& instruction, std::span<const Operand> operands) {
    if (effect_of(instruction) != Effect::kComputes) return std::nullopt;
    std::vector<Value> sources;
    for (const Operand& operand : operands) {
      Known source = operand.is_plain ? read(operand.leaves[0]) : std::nullopt;
      if (!source) return std::nullopt;
      sources.push_back(std::move(*source));
    }
    if (instruction.opcode == "selp" && sources.size() == 3 && algebra_.is_invariant(sources[2].polynomial))
      return either(sources[0], sources[1]);
    Known result = exact_result(instruction, sources, algebra_);
    if (!result) return std::nullopt;
    const size_t most = algebra_.is_invariant(result->polynomial) ? kMaxInvariantTerms : kMaxTerms;
    return result->polynomial.terms().size() <= most && result->polynomial.degree() <= kMaxDegree
               ? result
               : std::nullopt;
  }

  [[nodiscard]] bool loads_kernel_parameter(const Instruction& instruction) const {
    if (instruction.opcode != "ld" || !body_.function->is_kernel || instruction.operands.size() != 2)
      return false;
    const std::vector<Leaf>& address = instruction.operands[1].leaves;
    return instruction.has(".param") && !address.empty() && body_.parameters.contains(address[0].name) &&
           std::ranges::count(address, Leaf::Kind::kRegister, &Leaf::kind) == 0;
  }

  bool gives_steady_result(const Instruction& instruction, std::span<const Operand> sources) {
    if (effect_of(instruction) != Effect::kComputes) return loads_kernel_parameter(instruction);
    return std::ranges::all_of(sources, [&](const Operand& operand) {
      return std::ranges::all_of(operand.leaves, [&](const Leaf& leaf) {
        const Known value = read(leaf);
        return value && Algebra::is_steady(value->polynomial);
      });
    });
  }

  // The compiler loads a parameter again rather than keep it.
  [[nodiscard]] std::string name_of(const Instruction& instruction) const {
    if (!loads_kernel_parameter(instruction)) return std::to_string(&instruction - body_.instructions.data());
    return std::string(instruction.modifiers.back()).append(instruction.operands[1].text);
  }

  bool is_invariant(const Operand& operand) {
    return std::ranges::all_of(operand.leaves, [&](const Leaf& leaf) {
      const Known value = read(leaf);
      if (value && algebra_.is_invariant(value->polynomial)) return true;
      culprit_ = value;
      return false;
    });
  }

  Known either(const Known& one, const Known& other) {
    if (!one || !other) return std::nullopt;
    const Polynomial part = algebra_.shape_part(one->polynomial);
    if (part != algebra_.shape_part(other->polynomial) || (!part.is_zero() && one->bits != other->bits))
      return std::nullopt;
    return Value{part + algebra_.passing(), part.is_zero() ? 64 : one->bits};
  }

  Known read(const Leaf& leaf) {
    if (leaf.kind == Leaf::Kind::kIndex) return Value{algebra_.index(static_cast<uint32_t>(leaf.value)), 32};
    if (leaf.kind == Leaf::Kind::kInteger) return Value{Polynomial::constant(leaf.value)};
    if (leaf.kind != Leaf::Kind::kRegister) return Value{algebra_.passing()};
    const auto [place, is_new] = current_.try_emplace(leaf.value);
    if (!is_new) return place->second;
    std::optional<Summary>& summary = summaries_[leaf.value];
    // One that is written only further down is assumed to have no shape part, and `summarise` checks that.
    if (!summary) summary = Summary{Polynomial()};
    if (summary->shape_part)
      place->second = {*summary->shape_part + (summary->rest ? *summary->rest : algebra_.passing()),
                       summary->bits};
    return place->second;
  }

  void write(const Instruction& instruction, const Leaf& leaf, const Value& value) {
    if (leaf.kind != Leaf::Kind::kRegister) return;
    const Known result = instruction.guard ? either(read(leaf), value) : value;
    current_[leaf.value] = result;
    written_.insert(leaf.value);
  }

  [[nodiscard]] Summary summary_of(const Known& value) const {
    if (!value) return {};
    const Polynomial part = algebra_.shape_part(value->polynomial);
    const Polynomial rest = value->polynomial - part;
    if (!Algebra::is_steady(part)) return {};
    return {part, Algebra::is_steady(rest) ? std::optional(rest) : std::nullopt, value->bits};
  }

  static Summary joined(const Summary& one, const Summary& other) {
    if (!one.shape_part || one.shape_part != other.shape_part) return {};
    if (one.bits == other.bits)
      return {one.shape_part, one.rest == other.rest ? one.rest : std::nullopt, one.bits};
    return one.shape_part->is_zero() ? Summary{one.shape_part} : Summary{};
  }

  void summarise() {
    for (const uint64_t number : written_) {
      std::optional<Summary>& summary = summaries_[number];
      const Summary added = summary_of(current_[number]);
      const Summary next = summary ? joined(*summary, added) : added;
      has_changed_ = has_changed_ || (summary && next != *summary);
      summary = next;
    }
    written_.clear();
  }

  [[nodiscard]] std::string complaint_about(const Instruction& instruction) const {
    const std::string block(1, occupancy::kAxisNames[pair_.block]);
    const std::string grid(1, occupancy::kAxisNames[pair_.grid]);
    const bool is_block_size =
        culprit_ && culprit_->polynomial == Polynomial::of(index_id(Index::kBlockSize, pair_.block));
    const bool is_grid_size =
        culprit_ && culprit_->polynomial == Polynomial::of(index_id(Index::kGridSize, pair_.grid));
    const std::string what =
        is_block_size || is_grid_size
            ? "blockDim." + block + " or gridDim." + grid + " other than in their product"
            : "its thread or block number other than as blockIdx." + grid + " * blockDim." + block +
                  " + threadIdx." + block;
    return "uses " + what + " (" + body_.place_of(instruction) + ")";
  }

  const Body& body_;
  AxisPair pair_;
  Algebra algebra_;
  std::vector<std::optional<Summary>> summaries_;
  std::map<uint64_t, Known> current_;
  std::set<uint64_t> written_;
  bool has_changed_ = false;
  Known culprit_;
};

}  // namespace

Flow follow_indexes(const Body& body, AxisPair pair) { return Follower(body, pair).follow(); }

}  // namespace warpwise::tuner
