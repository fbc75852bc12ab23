#include <fmt/core.h>

#include <algorithm>

#include "reporter/advice/run/run_rules.h"
#include "reporter/model/units.h"

namespace warpwise::reporter::advice {

std::optional<Finding> copy_in_loop(const RunSubject& subject) {
  const auto lines = subject.in_loops(
      [&](const LineCost& line) {
        if (!line.operation.is_host_copy() || !line.operation.is_large) return false;
        const bool is_download = line.operation.kind == Operation::kToHost;
        const bool is_same_buffer = 2 * line.steady.repeated >= line.steady.count;
        // A directive maps its arrays anew each time, unless a region around the loop holds them.
        if (subject.is_directive(line)) return true;
        if (subject.time.has_host_side && !(line.site && line.site->is_python)) return is_same_buffer;
        // Python's allocators hand out the same address again, whatever it holds. Each step may well need new
        // input.
        return is_download || (is_same_buffer && line.operation.is_pinned);
      },
      [](const Cost& cost) { return copying_ns(cost) + std::max(cost.overhead_ns, cost.after_ns); });
  if (!lines) return std::nullopt;
  const bool is_download = lines->first->operation.kind == Operation::kToHost;
  const Cost& first = lines->first->steady;
  Wording change =
      is_download
          ? Wording{"Keep the data on the GPU, and copy it after the loop or only every so many steps",
                    "Keep the tensor on the GPU, and call .cpu() after the loop or only every so many steps",
                    "Keep the array on the GPU, and call .get() after the loop or only every so many steps"}
          : Wording{"Copy it once before the loop, and then only what has changed",
                    "Move the tensor to the GPU once, before the loop",
                    "Call cupy.asarray once, before the loop"};
  change.jax =
      is_download
          ? "Keep the array on the GPU, and fetch it after the loop or only every so many steps"
          : "Put the data on the GPU once with jax.device_put, and index it inside the jitted function";
  change.openmp =
      "Keep the arrays on the GPU with `omp target data` around the loop, and move what changes with `omp "
      "target update`";
  change.openacc =
      "Keep the arrays on the GPU with `acc data` around the loop, and move what changes with `acc update`";
  change.gcc = "Keep the arrays on the GPU with `omp target data` or `acc data` around the loop";
  return subject.finding(*lines,
                         fmt::format("The loop copies {} to the {} {}, and no kernel runs meanwhile",
                                     bytes_text(first.bytes / first.count), is_download ? "host" : "GPU",
                                     steps_text(subject, *lines->first)),
                         change, "Whether each step needs the copy cannot be seen from outside");
}

}  // namespace warpwise::reporter::advice
