// Each pair of axes is proved on its own, for all values of the others. Changes of several then follow one
// after another, those that lengthen the block first, so that no grid in between has more blocks than both
// ends.

#include "tuner/proof/prover.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "tuner/proof/allow_list.h"
#include "tuner/proof/atomics.h"
#include "tuner/proof/data_flow.h"
#include "tuner/proof/liveness.h"

namespace warpwise::tuner {

using occupancy::kAxes;
using occupancy::kAxisNames;

struct Prover::Function {
  Function(const ptx::Function& function, const ptx::Module& module)
      : body(ptx::parse_body(function)), code(find_live_code(body)), obstacle(find_obstacle(code, module)) {}

  ptx::Body body;
  LiveCode code;
  std::optional<Obstacle> obstacle;
  std::map<AxisPair, Flow> flows;

  const Flow& flow(AxisPair pair) {
    const auto [entry, is_new] = flows.try_emplace(pair);
    if (is_new && code.indices.any()) entry->second = follow_indices(code, pair);
    return entry->second;
  }

  [[nodiscard]] std::string subject() const {
    return body.function->is_kernel ? "it " : "it calls a function that ";
  }
};

namespace {

// The usual pairs come first, so that theirs is the reason that is shown.
constexpr AxisPair kPairs[] = {{0, 0}, {1, 1}, {2, 2}, {0, 0, 2}, {0, 0, 3}, {1, 0},
                               {0, 1}, {2, 0}, {0, 2}, {2, 1},    {1, 2}};

std::string index_text(AxisPair pair) {
  if (pair.linear_axes > 1) return "the thread's linear index in the grid";
  return fmt::format("blockIdx.{0} * blockDim.{1} + threadIdx.{1}", kAxisNames[pair.grid],
                     kAxisNames[pair.block]);
}

std::string proved_text(std::vector<AxisPair> pairs, const occupancy::FreeAxes& limits) {
  std::ranges::sort(pairs);
  std::vector<std::string> forms;
  std::ranges::transform(pairs, std::back_inserter(forms), index_text);
  std::string text = fmt::format("it uses thread and block indices only as {}", fmt::join(forms, " and "));
  if (limits.max_threads != UINT64_MAX) text += fmt::format(", up to {} threads", limits.max_threads);
  if (limits.max_blocks != UINT64_MAX) text += fmt::format(", up to {} blocks", limits.max_blocks);
  return text;
}

bool is_indirect_call(const ptx::Instruction& instruction) {
  const ptx::Operand* target = instruction.call_target();
  return target != nullptr && target->symbol.kind != ptx::Symbol::Kind::kFunction;
}

// A loop around a plain load need never see a new value.
bool can_poll(const ptx::Instruction& instruction) {
  return ptx::is_listed(" atom membar fence nanosleep ", instruction.opcode) ||
         (instruction.opcode == "ld" &&
          std::ranges::any_of(instruction.modifiers,
                              [](std::string_view modifier) {
                                return ptx::is_listed(" .volatile .relaxed .acquire .cv .cg ", modifier);
                              }) &&
          !instruction.has(".shared"));
}

bool has_instruction(std::span<const LiveCode* const> functions, bool (*matches)(const ptx::Instruction&)) {
  return std::ranges::any_of(functions, [&](const LiveCode* code) {
    return std::ranges::any_of(code->instructions, [&](const ptx::Instruction* instruction) {
      return instruction != nullptr && matches(*instruction);
    });
  });
}

std::string why_no_pair(IndexSet reads) {
  const auto reads_any = [&](Index index) { return (reads >> index_id(index, 0) & IndexSet(7)).any(); };
  if (reads_any(Index::kThread))
    return "it reads threadIdx but never blockIdx, so its threads must stay in one block";
  if (reads_any(Index::kBlock))
    return "it reads blockIdx but never threadIdx, so its blocks must stay as they are";
  return "it reads no thread or block number";
}

}  // namespace

std::string Verdict::repetition_in(Dim3 grid, Dim3 block) const {
  for (size_t axis = 0; axis < kAxes.size(); ++axis) {
    for (const auto& [is_ignored, size, whole, name] :
         {std::tuple(ignores_thread[axis], block.*kAxes[axis], "block", "threadIdx"),
          {ignores_block[axis], grid.*kAxes[axis], "grid", "blockIdx"}}) {
      if (is_ignored && size > 1) {
        return fmt::format(
            "its {0} is {1} wide in {2}, but it never reads {3}.{2}, so {1} threads repeat each other's work",
            whole, size, kAxisNames[axis], name);
      }
    }
  }
  return "";
}

Prover::Prover(const ptx::Module& module) : module_(module) {}
Prover::~Prover() = default;

Prover::Function& Prover::analysed(const ptx::Function& function) {
  std::unique_ptr<Function>& known = functions_[&function];
  if (!known) known = std::make_unique<Function>(function, module_);
  return *known;
}

std::vector<Prover::Function*> Prover::reachable_from(const ptx::Function& kernel) {
  std::vector<Function*> functions = {&analysed(kernel)};
  std::set<const ptx::Function*> seen;
  for (size_t index = 0; index < functions.size(); ++index) {
    const Function& caller = *functions[index];
    for (const ptx::Instruction* instruction : caller.code.instructions) {
      const ptx::Operand* target = instruction == nullptr ? nullptr : instruction->call_target();
      const ptx::Function* callee =
          target == nullptr ? nullptr : module_.callee(*caller.body.function->unit, target->text);
      if (callee != nullptr && seen.insert(callee).second) functions.push_back(&analysed(*callee));
    }
  }
  return functions;
}

Verdict Prover::verdict(const ptx::Function& kernel) {
  const std::vector<Function*> functions = reachable_from(kernel);
  Verdict verdict;
  IndexSet reads;
  auto severity = Obstacle::Severity::kNeedsItsBlock;
  for (const Function* function : functions) {
    reads |= function->code.indices;
    if (!function->obstacle) continue;
    if (verdict.reason.empty()) verdict.reason = function->subject() + function->obstacle->what;
    severity = std::max(severity, function->obstacle->severity);
  }
  std::vector<const LiveCode*> codes;
  std::ranges::transform(functions, std::back_inserter(codes),
                         [](const Function* function) { return &function->code; });
  // Threads that repeat an atomic do not repeat each other's work.
  if (std::ranges::any_of(codes, [](const LiveCode* code) { return has_atomics(*code); }))
    severity = std::max(severity, Obstacle::Severity::kMayTellThreadsApart);
  if (const std::string why = why_atomics_need_order(codes); !why.empty()) {
    verdict.has_ordered_atomics = true;
    verdict.works_alone_but_for_those = verdict.reason.empty();
    if (verdict.reason.empty()) verdict.reason = "it " + why;
  }
  const auto is_read = [&](Index index, size_t axis) { return reads.test(index_id(index, axis)); };
  verdict.may_print = severity >= Obstacle::Severity::kPrints;
  verdict.is_irreversible = severity == Obstacle::Severity::kIrreversible;
  verdict.has_unknown_code = has_instruction(codes, is_indirect_call);
  verdict.may_wait = verdict.has_unknown_code || has_instruction(codes, can_poll);
  verdict.may_read_grid_size = is_read(Index::kGridSize, 0);
  for (size_t axis = 0; axis < kAxes.size() && severity == Obstacle::Severity::kNeedsItsBlock; ++axis) {
    verdict.ignores_thread[axis] = !is_read(Index::kThread, axis);
    verdict.ignores_block[axis] = !is_read(Index::kBlock, axis);
  }

  std::vector<AxisPair> proved;
  const auto prove = [&](AxisPair pair) {
    occupancy::FreeAxes free_axes = verdict.free_axes;
    for (Function* function : functions) {
      const Flow& flow = function->flow(pair);
      if (!flow.why_not.empty()) {
        if (verdict.reason.empty()) verdict.reason = function->subject() + flow.why_not;
        return;
      }
      free_axes.max_threads = std::min(free_axes.max_threads, flow.limits.max_threads);
      free_axes.max_blocks = std::min(free_axes.max_blocks, flow.limits.max_blocks);
    }
    free_axes.grid_axis[pair.block] = pair.grid;
    verdict.free_axes = free_axes;
    proved.push_back(pair);
  };
  const bool has_obstacle = !verdict.reason.empty();
  verdict.works_alone = !has_obstacle;
  for (const AxisPair pair : kPairs) {
    const auto& taken = verdict.free_axes.grid_axis;
    const bool is_free = !taken[pair.block] && std::ranges::count(taken, pair.grid) == 0;
    const bool is_used =
        is_read(Index::kThread, pair.block + pair.linear_axes - 1) && is_read(Index::kBlock, pair.grid);
    if (!has_obstacle && is_free && is_used) prove(pair);
  }
  if (verdict.free_axes.any()) verdict.reason = proved_text(proved, verdict.free_axes);
  if (verdict.reason.empty()) verdict.reason = why_no_pair(reads);
  functions_.erase(&kernel);  // nothing calls a kernel
  return verdict;
}

}  // namespace warpwise::tuner
