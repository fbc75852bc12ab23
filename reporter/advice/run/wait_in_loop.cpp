#include <fmt/core.h>

#include "reporter/advice/run/run_rules.h"

namespace warpwise::reporter::advice {

std::optional<Finding> wait_in_loop(const RunSubject& subject) {
  const auto lines = subject.in_loops(
      [&](const LineCost& line) {
        const bool waits =
            line.operation.idle_part() == TimePart::kWait ||
            (line.operation.is_host_copy() && !line.operation.is_large && line.all.after_ns > 0);
        // Many small copies and new buffers have rules of their own, whose fixes remove the waits too.
        return waits && !waits_for_new_buffer(subject, line) &&
               (!line.site || !subject.does(line, makes_many_small_copies));
      },
      // The wait itself saves nothing, since the GPU was working.
      [](const Cost& cost) { return cost.after_ns == 0 ? 0 : cost.after_ns + copying_ns(cost); });
  if (!lines) return std::nullopt;
  const LineCost& first = *lines->first;
  const auto copies = [&](Operation::Kind kind) {
    return subject.does(first, [&](const LineCost& other) { return other.operation.kind == kind; });
  };
  Wording change{
      "Remove the wait, as work in one stream runs in order anyway; time it with events",
      "Remove torch.cuda.synchronize(), as work runs in order anyway; time it with torch.cuda.Event",
      "Remove the synchronize(), as work runs in order anyway; time it with cupy.cuda.Event"};
  const bool is_sampled = first.operation.kind == Operation::kSampledWait;
  if (is_sampled || copies(Operation::kToHost)) {
    change = {"Keep the value on the GPU, and fetch it after the loop or only every so many steps",
              "Keep the value on the GPU, as in total += loss.detach(), and call .item() only every so many "
              "steps; printing a tensor, testing it with `if` and indexing by a mask wait too",
              "Keep the value on the GPU, and fetch it only every so many steps; float(), printing and `if` "
              "all wait",
              "Keep the loss on the GPU, and fetch it only every so many steps; float(loss), printing and "
              "`if` all wait"};
  } else if (copies(Operation::kToDevice)) {
    change = {"Use cudaMemcpyAsync from pinned memory, or pass the values as the kernel's arguments",
              "Pass non_blocking=True to .to() or .cuda(), from pinned memory, or make the tensor on the GPU",
              "Copy from memory of cupyx.empty_pinned, or make the array on the GPU"};
  }
  return subject.finding(
      *lines,
      fmt::format("The host waits for the GPU {}, which then has nothing to do until the next launch",
                  is_sampled ? "in the loop" : steps_text(subject, first)),
      change, is_sampled ? "The length of the waits is from samples" : "");
}

}  // namespace warpwise::reporter::advice
