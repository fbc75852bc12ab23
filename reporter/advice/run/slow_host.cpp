#include <fmt/core.h>

#include "reporter/advice/run/run_rules.h"
#include "reporter/model/units.h"
#include "reporter/names/hotspot.h"

namespace warpwise::reporter::advice {
namespace {

Wording change_for(const HostActivity& activity) {
  switch (activity.state) {
    case wire::HOST_LOADER:
      return {
          "Give the DataLoader more num_workers, with persistent_workers=True, or move its transforms to the "
          "GPU"};
    case wire::HOST_GIL: return {"Move the work of the thread that holds the GIL to another process"};
    case wire::HOST_GC:
      return {"Call gc.freeze() once the model and the data are loaded, and collect less often"};
    case wire::HOST_IO: return {"Move that call to another thread, or make it less often"};
    case wire::HOST_COMPILE:
      return {.cuda = "Compile once, before the loop, and pass what changes as arguments",
              .pytorch =
                  "Pad inputs to a few sizes, or pass dynamic=True to torch.compile; TORCH_LOGS=recompiles "
                  "says what changed",
              .jax =
                  "jit compiles again for each new shape or function, so pad inputs to a few sizes, and call "
                  "jit outside the loop"};
    default:
      return {
          "Move that work to the GPU or to another thread, or do it for the next step while this one's "
          "kernels run",
          "Move that work to the GPU or out of the loop, or do it for the next step while this one's kernels "
          "run",
          "Move that work from NumPy and Python loops to the GPU, or to another thread",
          "Move that work into the jitted function. If it is the call of that function, do many steps in one "
          "call with lax.scan"};
  }
}

// Whether the time goes to the native code that the launching line calls, as for a function of jax.jit. The
// user cannot move that, but can let it run ahead of the GPU.
bool is_frameworks_dispatch(const LineCost& line) {
  const std::optional<HostActivity>& activity = line.stalled_by;
  return activity && activity->state == wire::HOST_RUNNING && activity->hotspot && line.site &&
         line.site->framework == "JAX" && activity->hotspot->place.place() == line.site->place();
}

std::string samples_text(const std::optional<HostActivity>& activity) {
  return !activity || activity->state == wire::HOST_UNKNOWN ? "" : ". " + activity_text(*activity);
}

}  // namespace

std::optional<Finding> slow_host(const RunSubject& subject) {
  const auto stalls = [](const LineCost& line) {
    return line.operation.is_gpu_work() && line.steady.stalls >= 3 &&
           !(line.site && line.site->is_python && has_framework_pauses(line.steady));
  };
  const auto stall_ns = [](const Cost& cost) { return cost.stall_ns + cost.restart_ns; };
  const auto all = subject.in_loops(stalls, stall_ns);
  if (!all) return std::nullopt;
  // Each interval of host code needs a change of its own.
  const auto lines = subject.in_loops(
      [&](const LineCost& line) { return stalls(line) && is_same_line(line, *all->first); }, stall_ns);
  if (!lines) return std::nullopt;
  const LineCost& line = *lines->first;
  // Where the host would be far enough ahead but for a wait, removing that is the smaller change.
  uint64_t after_wait_ns = 0;
  for (const LineCost& other : subject.time.costs) {
    if (line.stall_after && other.site && other.site->place() == line.stall_after->place())
      after_wait_ns += other.steady.after_ns;
  }
  if (10 * after_wait_ns >= 9 * lines->cost.stall_ns) return std::nullopt;
  const bool follows_sampled_wait = std::ranges::any_of(subject.time.costs, [&](const LineCost& other) {
    return other.operation.kind == Operation::kSampledWait &&
           3 * other.steady.after_ns >= lines->cost.stall_ns;
  });
  if (follows_sampled_wait && is_frameworks_dispatch(line)) return std::nullopt;
  // A module is imported once, however many steps follow.
  if (line.stalled_by && line.stalled_by->state == wire::HOST_IMPORT) return std::nullopt;
  // PyTorch names a range after its loader while a profiler runs.
  const wire::HostState by_range =
      line.stall_range.find("DataLoader") == std::string::npos ? wire::HOST_UNKNOWN : wire::HOST_LOADER;
  Finding finding = subject.finding(
      *lines,
      fmt::format(
          "The GPU waits {} times, {} on average, for the program's own code{}{}{}",
          count_text(line.steady.stalls),
          duration_text(static_cast<double>(line.steady.stall_ns) / static_cast<double>(line.steady.stalls)),
          line.site ? " before this line" : "", stall_text(line), samples_text(line.stalled_by)),
      change_for(line.stalled_by.value_or(HostActivity{by_range})));
  // Work that a framework's own thread submits has no line.
  if (!finding.site && line.stalled_by && line.stalled_by->hotspot &&
      line.stalled_by->hotspot->place.line != 0)
    finding.site = line.stalled_by->hotspot->users.value_or(line.stalled_by->hotspot->place);
  return finding;
}

}  // namespace warpwise::reporter::advice
