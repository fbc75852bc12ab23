// Runs the kernel once for all of its threads, or for one, with an interval in each register. Where threads
// may part, both ways are taken, always the one furthest up first, and they are joined where they meet. So
// loops are run through, but for one thread, whose first accesses are wanted: there a register that a loop
// changes may then hold anything.

#include "tuner/recompile/reach.h"

#include "occupancy/reshape.h"
#include "tuner/recompile/interval.h"

namespace warpwise::tuner::recompile {
namespace {

constexpr int64_t kMaxWork = 20'000'000;  // in registers that are copied
constexpr int64_t kWorkOfInstruction = 40;
constexpr Wide kMaxReach = Wide{1} << 40;
constexpr int kMaxTestDepth = 4;

struct Register {
  Interval values;  // of a pointer, the offsets from its argument
  const formats::PointerArgument* pointer = nullptr;
  int64_t written_at = 0;
  const ptx::Instruction* test = nullptr;  // that made a predicate
};
using Registers = std::vector<Register>;

struct Thread {
  Dim3 in_block;
  Dim3 block;
};

Wide width_of(Interval interval) { return interval.high - interval.low; }

class RangeFinder {
 public:
  RangeFinder(const KernelCode& code, Dim3 block, const formats::Specialisation& made_for,
              std::optional<Thread> thread = std::nullopt)
      : code_(code), body_(code.kernel().body), block_(block), made_for_(made_for), thread_(thread) {
    for (size_t index = 0; index < body_.statements.size(); ++index) {
      if (const auto* label = std::get_if<ptx::Label>(&body_.statements[index]))
        labels_[label->number] = index;
    }
  }

  Ranges find() {
    // After the kernel's own registers comes one for each pointer. Once the thread has surely made an access
    // through that pointer, it points there.
    pending_.emplace(0, Registers(body_.registers + made_for_.pointers.size()));
    while (!pending_.empty()) {
      auto next = pending_.extract(pending_.begin());
      if (work_ > kMaxWork || !run(next.key(), std::move(next.mapped()))) return {};
    }
    Ranges ranges;
    for (size_t number = body_.registers; const formats::PointerArgument& pointer : made_for_.pointers) {
      const Register sure = at_end_.empty() ? Register() : at_end_[number++];
      const auto found = reached_.find(pointer.place);
      const Interval bytes = thread_ ? sure.values : found == reached_.end() ? Interval{0, 0} : found->second;
      if ((!thread_ || sure.pointer != nullptr) && -bytes.low < kMaxReach && bytes.high < kMaxReach)
        ranges[pointer.place] = {static_cast<int64_t>(bytes.low), static_cast<int64_t>(bytes.high)};
    }
    return ranges;
  }

 private:
  // Up to the next label or branch. Returns whether it could follow the code.
  bool run(size_t index, Registers registers) {
    for (const size_t first = index; index < body_.statements.size(); ++index) {
      if (index != first &&
          (std::holds_alternative<ptx::Label>(body_.statements[index]) || pending_.contains(index)))
        break;
      const auto* instruction = std::get_if<ptx::Instruction>(&body_.statements[index]);
      if (instruction == nullptr) continue;
      work_ += kWorkOfInstruction;
      if (instruction->opcode == "brx") return false;
      const Interval guard =
          instruction->guard ? read(*instruction->guard, registers).values.in(kBool) : Interval{1, 1};
      if (guard.high == 0) continue;
      if (!guard.is_exact()) {
        Registers skipping = registers;
        work_ += body_.registers;
        if (assume(*instruction->guard, false, skipping)) go_to(index + 1, std::move(skipping));
        if (!assume(*instruction->guard, true, registers)) return true;
      }
      if (instruction->opcode == "trap") return true;
      if (ptx::is_listed(" ret exit ", instruction->opcode)) return end_with(std::move(registers));
      if (instruction->opcode == "bra") {
        const size_t target = labels_.at(instruction->operands.at(0).symbol.number);
        if (!thread_ || target > index || widen(target, registers)) go_to(target, std::move(registers));
        return true;
      }
      execute(*instruction, registers);
    }
    if (index == body_.statements.size()) return end_with(std::move(registers));
    go_to(index, std::move(registers));
    return true;
  }

  bool end_with(Registers registers) {
    if (!at_end_.empty()) std::ranges::transform(at_end_, registers, registers.begin(), joined);
    at_end_ = std::move(registers);
    return true;
  }

  // For a branch back to `target`. Makes the registers stand for all turns of the loop so far, and returns
  // whether they now stand for more than at the last turn.
  bool widen(size_t target, Registers& registers) {
    work_ += body_.registers;
    const auto [last, is_first] = loop_heads_.try_emplace(target, registers);
    bool has_grown = is_first;
    for (size_t number = 0; number < registers.size(); ++number) {
      Register& known = last->second[number];
      const Register both = joined(known, registers[number]);
      const bool is_unknown = known.values == Interval() && both.pointer == known.pointer;
      if (!is_unknown && (both.pointer != known.pointer || both.values != known.values)) {
        known = {.pointer = both.pointer};
        has_grown = true;
      }
      known.test = nullptr;
    }
    registers = last->second;
    return has_grown;
  }

  static Register joined(const Register& one, const Register& other) {
    const bool is_same_write = one.written_at == other.written_at;
    return {one.pointer == other.pointer ? one.values.joined(other.values) : Interval(),
            one.pointer == other.pointer ? one.pointer : nullptr, std::max(one.written_at, other.written_at),
            is_same_write && one.test == other.test ? one.test : nullptr};
  }

  void go_to(size_t index, Registers registers) {
    const auto [waiting, is_first] = pending_.try_emplace(index);
    if (is_first) {
      waiting->second = std::move(registers);
      return;
    }
    work_ += body_.registers;
    std::ranges::transform(waiting->second, registers, waiting->second.begin(), joined);
  }

  [[nodiscard]] Register read(const ptx::Operand& operand, const Registers& registers) const {
    using Kind = ptx::Operand::Kind;
    if (operand.kind == Kind::kInteger) return {Interval::exactly(static_cast<int64_t>(operand.value))};
    if (operand.is_register() && operand.component.empty()) return registers[operand.symbol.number];
    if (operand.kind == Kind::kUnary && operand.text == "!") {
      const Interval truth = read(operand.parts[0], registers).values.in(kBool);
      return {{1 - truth.high, 1 - truth.low}};
    }
    if (operand.symbol.kind != ptx::Symbol::Kind::kSpecialRegister ||
        !ptx::is_listed(" .x .y .z ", operand.component))
      return {};
    const auto axis = occupancy::kAxes[operand.component[1] - 'x'];
    const std::optional<Dim3>& grid = made_for_.bounded_grid;
    const uint32_t most = made_for_.any_block_up_to;
    if (operand.text == "%ntid") return {most == 0 ? Interval::exactly(block_.*axis) : Interval{1, most}};
    if (operand.text == "%nctaid") return {grid ? Interval::exactly(*grid.*axis) : Interval{1, INT32_MAX}};
    if (operand.text == "%tid")
      return {thread_ ? Interval::exactly(thread_->in_block.*axis) : Interval{0, block_.*axis - 1}};
    if (operand.text != "%ctaid") return {};
    return {thread_ ? Interval::exactly(thread_->block.*axis) : Interval{0, *grid.*axis - 1}};
  }

  static Interval number_in(const Register& value) {
    return value.pointer == nullptr ? value.values : Interval();
  }

  // Empty unless it is a plain comparison of integers.
  static std::optional<Type> compared_type(const ptx::Instruction& setp) {
    const std::vector<Type> types = types_among(setp.modifiers);
    const bool is_plain = setp.opcode == "setp" && setp.operands.size() == 3 && setp.modifiers.size() == 2 &&
                          types.size() == 1 && ptx::is_listed(" .lt .le .gt .ge .eq .ne ", setp.modifiers[0]);
    return is_plain && types[0].is_integer() ? std::optional(types[0]) : std::nullopt;
  }

  // Narrows the registers to the threads for which the predicate has this truth. Returns whether there can be
  // any.
  bool assume(const ptx::Operand& predicate, bool truth, Registers& registers, int depth = 0) const {
    if (predicate.kind == ptx::Operand::Kind::kUnary)
      return assume(predicate.parts[0], !truth, registers, depth);
    if (!predicate.is_register()) return true;
    Register& known = registers[predicate.symbol.number];
    if (known.values.is_exact() && (known.values.low != 0) != truth) return false;
    known.values = Interval::exactly(truth ? 1 : 0);
    if (known.test == nullptr || depth == kMaxTestDepth) return true;
    const ptx::Instruction& test = *known.test;
    const std::span<const ptx::Operand> sources = test.sources();
    const auto is_overwritten = [&](const ptx::Operand& source) {
      return source.is_register() && registers[source.symbol.number].written_at >= known.written_at;
    };
    if (std::ranges::any_of(sources, is_overwritten)) return true;
    if (test.opcode == (truth ? "and" : "or"))
      return assume(sources[0], truth, registers, depth + 1) &&
             assume(sources[1], truth, registers, depth + 1);
    const auto type = compared_type(test);
    if (!type) return true;
    const std::string_view comparison = truth ? test.modifiers[0] : negated(test.modifiers[0]);
    for (const size_t side : {0, 1}) {
      const auto left = where(side == 0 ? comparison : mirrored(comparison),
                              number_in(read(sources[side], registers)).in(*type),
                              number_in(read(sources[1 - side], registers)).in(*type));
      if (!left) return false;
      if (sources[side].is_register() && registers[sources[side].symbol.number].pointer == nullptr)
        registers[sources[side].symbol.number].values = *left;
    }
    return true;
  }

  [[nodiscard]] Register argument_at(ArgumentPlace place, Type type) const {
    const auto pointer = std::ranges::find(made_for_.pointers, place, &formats::PointerArgument::place);
    if (pointer != made_for_.pointers.end()) return {Interval::exactly(0), &*pointer};
    const auto bounds = std::ranges::find(made_for_.bounds, place, &formats::BoundedArgument::place);
    return {bounds == made_for_.bounds.end() ? Interval::all_of(type)
                                             : Interval{bounds->least, bounds->most}.in(type)};
  }

  static Register truth_of(const ptx::Instruction& instruction, const Registers& sources) {
    if (const auto type = compared_type(instruction)) {
      const auto can_be = [&](std::string_view comparison) {
        return where(comparison, number_in(sources[0]).in(*type), number_in(sources[1]).in(*type))
            .has_value();
      };
      return {.values = {can_be(negated(instruction.modifiers[0])) ? 0 : 1,
                         can_be(instruction.modifiers[0]) ? 1 : 0},
              .test = &instruction};
    }
    if (sources.size() != 2 || !ptx::is_listed(" and or ", instruction.opcode)) return {{0, 1}};
    const Interval a = sources[0].values.in(kBool);
    const Interval b = sources[1].values.in(kBool);
    return {.values = instruction.opcode == "and" ? Interval{a.low & b.low, a.high & b.high}
                                                  : Interval{a.low | b.low, a.high | b.high},
            .test = &instruction};
  }

  [[nodiscard]] Register value_of(const ptx::Instruction& instruction, const Registers& registers) const {
    const std::string_view opcode = instruction.opcode;
    if (!instruction.is_arithmetic()) return {};
    Registers sources;
    for (const ptx::Operand& source : instruction.sources()) sources.push_back(read(source, registers));
    if (sources.size() == 1 && (opcode == "mov" || (opcode == "cvta" && instruction.has(".global"))))
      return {sources[0].values, sources[0].pointer};
    if (opcode == "setp" || instruction.has(".pred")) return truth_of(instruction, sources);
    if (opcode == "selp" && sources.size() == 3) {
      const Interval choice = sources[2].values.in(kBool);
      return choice.is_exact() ? sources[choice.low != 0 ? 0 : 1] : joined(sources[0], sources[1]);
    }
    // A pointer stays one where a number is added to it.
    const formats::PointerArgument* pointer = nullptr;
    std::vector<Interval> numbers;
    for (const Register& source : sources) {
      const size_t place = numbers.size();
      const bool is_base =
          opcode == "add" || (opcode == "sub" && place == 0) || (opcode == "mad" && place == 2);
      if (source.pointer != nullptr && (!is_base || std::exchange(pointer, source.pointer) != nullptr))
        return {};
      numbers.push_back(source.values);
    }
    const auto result = result_of(instruction, numbers);
    return result ? Register{*result, pointer} : Register();
  }

  void execute(const ptx::Instruction& instruction, Registers& registers) {
    if (const ptx::Operand* address = global_address_in(instruction))
      note_access(instruction, *address, registers);
    const ptx::Operand* written = instruction.destination();
    if (written == nullptr) return;
    const std::vector<ArgumentPlace> places = code_.places_read_by(instruction);
    const Register whole =
        written->is_register() && written->component.empty() ? value_of(instruction, registers) : Register();
    const std::span<const ptx::Operand> elements =
        written->kind == ptx::Operand::Kind::kVector ? std::span(written->parts) : std::span(written, 1);
    for (size_t index = 0; index < elements.size(); ++index) {
      ptx::for_each_name(elements[index], [&](const ptx::Operand& name) {
        if (!name.is_register()) return;
        Register& target = registers[name.symbol.number];
        target =
            index < places.size() ? argument_at(places[index], types_among(instruction.modifiers)[0]) : whole;
        target.written_at = work_;
      });
    }
  }

  void note_access(const ptx::Instruction& access, const ptx::Operand& address, Registers& registers) {
    constexpr uint32_t kWidestBytes = 16;
    const auto [base, offset] = ptx::simple_address(address);
    const Register value = base == nullptr ? Register() : read(*base, registers);
    const std::vector<Type> types = types_among(access.modifiers);
    const uint32_t bytes =
        (types.size() == 1 ? types[0].bits / 8 : kWidestBytes) * vector_length(access.modifiers);
    const auto reach = [&](ArgumentPlace place, Interval reached) {
      const auto known = reached_.emplace(place, reached).first;
      known->second = known->second.joined(reached);
    };
    if (value.pointer == nullptr) {
      for (const ArgumentPlace& place : code_.places_among(code_.kernel().origins.of(address)))
        reach(place, {});
      return;
    }
    const auto shift = static_cast<int64_t>(offset);
    const Interval reached{value.values.low + shift, value.values.high + shift + bytes};
    reach(value.pointer->place, reached);
    Register& sure = registers[body_.registers + (value.pointer - made_for_.pointers.data())];
    if (sure.pointer == nullptr || width_of(reached) < width_of(sure.values)) sure = {reached, value.pointer};
  }

  const KernelCode& code_;
  const ptx::Body& body_;
  Dim3 block_;
  const formats::Specialisation& made_for_;
  std::optional<Thread> thread_;
  std::map<uint32_t, size_t> labels_;
  std::map<size_t, Registers> pending_;
  std::map<size_t, Registers> loop_heads_;
  Registers at_end_;
  std::map<ArgumentPlace, Interval> reached_;
  int64_t work_ = 0;
};

}  // namespace

Ranges find_ranges(const KernelCode& code, Dim3 block, const formats::Specialisation& made_for) {
  return made_for.bounded_grid ? RangeFinder(code, block, made_for).find() : Ranges();
}

Ranges find_sure_accesses(const KernelCode& code, const Accesses& accesses, Dim3 block,
                          const formats::Specialisation& made_for) {
  if (accesses.exits_in_callee) return {};
  // Every block has only its first thread in common.
  if (made_for.any_block_up_to != 0) block = {};
  // A stencil's first few threads on each axis may do nothing.
  std::vector<Thread> threads;
  for (const uint32_t step : {0U, 1U, 4U, 15U})
    threads.push_back(
        {{std::min(step, block.x - 1), std::min(step, block.y - 1), std::min(step, block.z - 1)}, {0, 0, 0}});
  if (const auto& grid = made_for.bounded_grid)
    threads.push_back({{block.x / 2, block.y / 2, block.z / 2}, {grid->x / 2, grid->y / 2, grid->z / 2}});
  Ranges narrowest;
  for (const Thread& thread : threads) {
    for (const auto& [place, range] : RangeFinder(code, block, made_for, thread).find()) {
      auto& known = narrowest.emplace(place, range).first->second;
      if (range.end - range.first < known.end - known.first) known = range;
    }
  }
  return narrowest;
}

std::set<ArgumentPlace> steering_arguments(const KernelCode& code) {
  const ptx::Body& body = code.kernel().body;
  const auto writers = body.writers();
  std::set<const ptx::Instruction*> seen;
  std::vector<const ptx::Instruction*> pending;
  const auto follow = [&](const ptx::Operand& operand) {
    ptx::for_each_name(operand, [&](const ptx::Operand& name) {
      if (!name.is_register()) return;
      for (const ptx::Instruction* writer : writers[name.symbol.number]) {
        if (writer != nullptr && seen.insert(writer).second) pending.push_back(writer);
      }
    });
  };
  for (const ptx::Instruction* instruction : body.instructions()) {
    if (instruction->guard) follow(*instruction->guard);
    if (const ptx::Operand* address = global_address_in(*instruction)) follow(*address);
  }
  std::set<ArgumentPlace> places;
  while (!pending.empty()) {
    const ptx::Instruction& instruction = *pending.back();
    pending.pop_back();
    if (std::ranges::count(types_among(instruction.modifiers), Type::kFloat, &Type::kind) > 0) continue;
    for (const ArgumentPlace& place : code.places_read_by(instruction)) places.insert(place);
    if (instruction.is_arithmetic()) std::ranges::for_each(instruction.sources(), follow);
  }
  return places;
}

}  // namespace warpwise::tuner::recompile
