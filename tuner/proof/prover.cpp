// Each pair of axes is proved on its own, for all values of the others. Changes of several then follow one
// after another, those that lengthen the block first, so that no grid in between has more blocks than both
// ends.

#include "tuner/proof/prover.h"

#include <fmt/format.h>

#include <algorithm>

#include "tuner/proof/allow_list.h"
#include "tuner/proof/data_flow.h"
#include "tuner/proof/liveness.h"

namespace warpwise::tuner {

using occupancy::kAxes;
using occupancy::kAxisNames;

struct Prover::Function {
  Body body;
  std::optional<Obstacle> obstacle;
  IndexSet reads;
  std::set<std::string_view> calls;
  std::array<std::optional<Flow>, 9> flows;

  const Flow& flow(AxisPair pair) {
    std::optional<Flow>& known = flows[3 * pair.block + pair.grid];
    if (!known) known = reads.any() ? follow_indexes(body, pair) : Flow();
    return *known;
  }

  [[nodiscard]] std::string subject() const {
    return body.function->is_kernel ? "it " : "it calls a function that ";
  }
};

namespace {

// The usual pairs come first, so that theirs is the complaint that is shown.
constexpr AxisPair kPairs[] = {{0, 0}, {1, 1}, {2, 2}, {1, 0}, {0, 1}, {2, 0}, {0, 2}, {2, 1}, {1, 2}};

std::string proved_text(const occupancy::Freedom& freedom) {
  std::vector<std::string> sums;
  for (size_t axis = 0; axis < kAxes.size(); ++axis) {
    if (const auto grid_axis = freedom.grid_axis[axis])
      sums.push_back(fmt::format("blockIdx.{0} * blockDim.{1} + threadIdx.{1}", kAxisNames[*grid_axis],
                                 kAxisNames[axis]));
  }
  std::string text = fmt::format("it knows its place only as {}", fmt::join(sums, " and "));
  if (freedom.max_threads != UINT64_MAX) text += fmt::format(", up to {} threads", freedom.max_threads);
  if (freedom.max_blocks != UINT64_MAX) text += fmt::format(", up to {} blocks", freedom.max_blocks);
  return text;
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

Prover::Prover(const binary::PtxModule& module) : module_(module) {}
Prover::~Prover() = default;

Prover::Function& Prover::analysed(const binary::PtxFunction& function) {
  std::unique_ptr<Function>& known = functions_[&function];
  if (known) return *known;
  known = std::make_unique<Function>(Function{parse_body(function)});
  known->obstacle = find_obstacle(known->body, module_);
  known->reads = remove_dead_code(known->body);
  for (const Instruction& instruction : known->body.instructions) {
    if (const Leaf* target = instruction.call_target()) known->calls.insert(target->name);
  }
  return *known;
}

std::vector<Prover::Function*> Prover::reachable_from(const binary::PtxFunction& kernel) {
  std::vector<Function*> functions = {&analysed(kernel)};
  std::set<const binary::PtxFunction*> seen;
  for (size_t index = 0; index < functions.size(); ++index) {
    const Function& caller = *functions[index];
    for (const std::string_view name : caller.calls) {
      const binary::PtxFunction* callee = module_.callee(*caller.body.function->unit, name);
      if (callee != nullptr && seen.insert(callee).second) functions.push_back(&analysed(*callee));
    }
  }
  return functions;
}

Verdict Prover::verdict(const binary::PtxFunction& kernel) {
  const std::vector<Function*> functions = reachable_from(kernel);
  Verdict verdict;
  IndexSet reads;
  auto reach = Obstacle::Reach::kBlock;
  for (const Function* function : functions) {
    reads |= function->reads;
    if (!function->obstacle) continue;
    if (verdict.reason.empty()) verdict.reason = function->subject() + function->obstacle->what;
    reach = std::max(reach, function->obstacle->reach);
  }
  const auto is_read = [&](Index index, size_t axis) { return reads.test(index_id(index, axis)); };
  verdict.is_irreversible = reach == Obstacle::Reach::kOutside;
  verdict.may_read_grid_size = is_read(Index::kGridSize, 0);
  for (size_t axis = 0; axis < kAxes.size() && reach == Obstacle::Reach::kBlock; ++axis) {
    verdict.ignores_thread[axis] = !is_read(Index::kThread, axis);
    verdict.ignores_block[axis] = !is_read(Index::kBlock, axis);
  }

  const auto prove = [&](AxisPair pair) {
    occupancy::Freedom freedom = verdict.freedom;
    for (Function* function : functions) {
      const Flow& flow = function->flow(pair);
      if (!flow.why_not.empty()) {
        if (verdict.reason.empty()) verdict.reason = function->subject() + flow.why_not;
        return;
      }
      freedom.max_threads = std::min(freedom.max_threads, flow.limits.max_threads);
      freedom.max_blocks = std::min(freedom.max_blocks, flow.limits.max_blocks);
    }
    freedom.grid_axis[pair.block] = pair.grid;
    verdict.freedom = freedom;
  };
  const bool has_obstacle = !verdict.reason.empty();
  for (const AxisPair pair : kPairs) {
    const auto& taken = verdict.freedom.grid_axis;
    const bool is_free = !taken[pair.block] && std::ranges::count(taken, pair.grid) == 0;
    if (!has_obstacle && is_free && is_read(Index::kThread, pair.block) && is_read(Index::kBlock, pair.grid))
      prove(pair);
  }
  if (verdict.freedom.any()) verdict.reason = proved_text(verdict.freedom);
  if (verdict.reason.empty()) verdict.reason = why_no_pair(reads);
  functions_.erase(&kernel);  // nothing calls a kernel
  return verdict;
}

}  // namespace warpwise::tuner
