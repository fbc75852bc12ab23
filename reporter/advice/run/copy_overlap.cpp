#include <fmt/core.h>

#include <algorithm>

#include "reporter/advice/run/run_rules.h"

namespace warpwise::reporter::advice {

std::optional<Finding> copy_overlap(const RunSubject& subject) {
  const auto is_wanted = [](const LineCost& line) {
    return line.operation.is_host_copy() && line.operation.is_pinned && line.operation.is_large;
  };
  auto lines = subject.in_loops(is_wanted, [](const Cost& cost) { return copying_ns(cost) + cost.after_ns; });
  // XLA chooses the streams itself.
  if (!lines || subject.is_of_jax()) return std::nullopt;
  uint64_t uploads_ns = 0;
  uint64_t downloads_ns = 0;
  uint64_t exposed_ns = 0;
  uint64_t kernels_ns = 0;
  for (const LineCost& line : subject.time.costs) {
    if (!subject.is_in_loop(line)) continue;
    if (line.operation.is_kernel()) kernels_ns += line.all.gpu_ns;
    if (!is_wanted(line)) continue;
    (line.operation.kind == Operation::kToDevice ? uploads_ns : downloads_ns) += line.all.gpu_ns;
    exposed_ns += line.all.exposed_ns;
  }
  // Kernels and the two directions each have an engine, and the busiest of the three sets the pace.
  kernels_ns = std::min(kernels_ns, subject.time.parts.value_or(TimeParts{})[TimePart::kKernel]);
  const uint64_t still_exposed_ns =
      std::min(std::max({uploads_ns, downloads_ns, kernels_ns}) - kernels_ns, exposed_ns);
  lines->saving_ns -= std::min(lines->saving_ns, still_exposed_ns);
  if (!subject.is_material_in_loops(lines->saving_ns)) return std::nullopt;
  return subject.finding(*lines, fmt::format("No kernel runs during {}", copies_text(*lines)),
                         {"Give each chunk of the work its own buffers and stream, with cudaMemcpyAsync, so "
                          "that one is copied while another is computed",
                          "Copy the next batch on a second torch.cuda.Stream, with non_blocking=True, while "
                          "this one is computed",
                          "Copy the next chunk on a second cupy.cuda.Stream while this one is computed"},
                         "That needs steps which do not depend on each other's copies");
}

}  // namespace warpwise::reporter::advice
