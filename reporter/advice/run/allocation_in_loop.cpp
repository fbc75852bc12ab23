#include <fmt/core.h>

#include "reporter/advice/run/run_rules.h"
#include "reporter/model/units.h"

namespace warpwise::reporter::advice {
namespace {

bool allocates(const LineCost& line) { return line.operation.kind == Operation::kAllocation; }

}  // namespace

bool waits_for_new_buffer(const RunSubject& subject, const LineCost& line) {
  // With no line, the wait and the allocation may be anywhere in their function.
  return line.operation.kind == Operation::kWait && line.site && line.site->line != 0 &&
         subject.does(
             line,
             [&](const LineCost& other) { return allocates(other) && 2 * other.steps >= line.steps; }) &&
         !subject.does(line, [](const LineCost& other) { return other.operation.is_host_copy(); });
}

std::optional<Finding> allocation_in_loop(const RunSubject& subject) {
  const auto lines = subject.in_loops(
      [&](const LineCost& line) { return allocates(line) || waits_for_new_buffer(subject, line); },
      [](const Cost& cost) { return cost.in_call_ns + cost.overhead_ns + cost.after_ns; });
  if (!lines) return std::nullopt;
  uint64_t calls = 0;
  for (const LineCost& line : subject.time.costs)
    calls += allocates(line) && subject.is_in_loop(line) ? line.steady.count : 0;
  return subject.finding(
      *lines,
      fmt::format("The loop allocates or frees memory {}, in {}, and a free waits for the GPU",
                  steps_text(subject, *lines->first), counted(calls, "call")),
      {"Allocate once before the loop and use the buffers again, or take them from a pool with "
       "cudaMallocAsync",
       "Do not call torch.cuda.empty_cache() in the loop; if sizes vary, set "
       "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",
       "Leave the memory pool on, and do not call free_all_blocks() in the loop"});
}

}  // namespace warpwise::reporter::advice
