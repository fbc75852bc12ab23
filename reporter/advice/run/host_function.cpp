#include <fmt/core.h>

#include "reporter/advice/run/run_rules.h"
#include "reporter/model/units.h"

namespace warpwise::reporter::advice {

std::optional<Finding> host_function(const RunSubject& subject) {
  const auto lines =
      subject.in_loops([](const LineCost& line) { return line.operation.kind == Operation::kHostFunction; },
                       [](const Cost& cost) { return cost.stall_ns + cost.restart_ns; });
  if (!lines || lines->cost.count == 0) return std::nullopt;
  return subject.finding(
      *lines,
      fmt::format(
          "The GPU waits for a function that a stream runs on the host, {} and for {} on average",
          steps_text(subject, *lines->first),
          duration_text(static_cast<double>(lines->cost.stall_ns) / static_cast<double>(lines->cost.count))),
      {"Launch that function on a stream of its own, behind an event"},
      "That needs later kernels which do not use its result");
}

}  // namespace warpwise::reporter::advice
