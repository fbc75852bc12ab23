#include <fmt/core.h>

#include "reporter/advice/rules.h"
#include "reporter/model/units.h"

namespace warpwise::reporter::advice {

std::optional<Finding> tiny_launches(const Subject& subject) {
  // It is said once, on the configuration with the most such launches.
  const auto* busiest = subject.run.busiest_tiny;
  if (busiest != &subject.configuration || subject.run.tiny_launches < 1000 * subject.summary.runs.size())
    return std::nullopt;
  // Where longer kernels keep the GPU busy, the host runs ahead and its time is hidden.
  const auto host_ns = static_cast<double>(subject.run.tiny_host_ns);
  if (host_ns < 0.1 * subject.summary.weight_ns) return std::nullopt;
  return Finding{
      .cause = fmt::format(
          "{} of the run's {} are of kernels that take under {}, and cost the host {} to make",
          count_text(subject.run.tiny_launches), counted(subject.summary.launches, "launch", "launches"),
          duration_text(kTinyKernelNs), duration_text(host_ns)),
      .change = subject.configuration.origin.library == "PyTorch"
                    ? "Replay the step as a CUDA graph (torch.cuda.graph, or torch.compile with "
                      "mode=\"reduce-overhead\")"
                    : "Capture the loop once as a CUDA graph and replay it, or fuse the kernels",
      .caution = "A graph fixes its shapes and addresses",
      .snippet = subject.configuration.origin.library == "PyTorch"
                     ? "model = torch.compile(model, mode=\"reduce-overhead\")"
                     : "",
      .most_saved = 0,
      .most_saved_host_ns = subject.run.tiny_host_ns};
}

}  // namespace warpwise::reporter::advice
