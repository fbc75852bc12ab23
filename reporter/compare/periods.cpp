#include "reporter/compare/periods.h"

#include <algorithm>

namespace warpwise::reporter::compare {
namespace {

double mean_waits(const std::vector<RunFigures>& runs) {
  double count = 0;
  for (const RunFigures& run : runs) {
    for (const LineTotal* line : run.lines)
      count += line->is_copy() || line->kind == LineTotal::kWait ? static_cast<double>(line->count) : 0;
  }
  return count / static_cast<double>(runs.size());
}

}  // namespace

void Periods::add(uint64_t time_ns, const TimeParts& parts) {
  const uint64_t kernel_ns = parts[TimePart::kKernel];
  copies_ns.push_back(static_cast<double>(parts[TimePart::kCopy]));
  communication_ns.push_back(static_cast<double>(parts.communication.all_ns));
  exposed_ns.push_back(static_cast<double>(parts.communication.exposed_ns));
  waking_ns.push_back(static_cast<double>(parts[TimePart::kWait] + parts[TimePart::kCopyCall]));
  all_ns.push_back(static_cast<double>(std::max<uint64_t>(time_ns, 1)));
  kernels_ns.push_back(static_cast<double>(std::min(kernel_ns, time_ns)));
}

void Periods::leave_out_kernels_growth(const Periods& before) {
  const double growth_ns = std::max(mean_of(kernels_ns) - mean_of(before.kernels_ns), 0.0);
  for (double& time_ns : all_ns) time_ns = std::max(time_ns - growth_ns, 1.0);
}

Periods steps_of(const std::vector<RunFigures>& runs) {
  Periods steps;
  for (const RunFigures& run : runs)
    steps.add(run.main->steps.value().median_ns, run.main->steps.value().typical.parts);
  return steps;
}

Periods undisturbed_steps_of(const std::vector<RunFigures>& runs) {
  Periods steps;
  for (const RunFigures& run : runs) {
    const Steps& found = run.main->steps.value();
    TimeParts parts;
    for (const TimePart part : {TimePart::kKernel, TimePart::kCopy}) parts[part] = found.typical.parts[part];
    parts[TimePart::kHostCode] = found.least_host_code_ns.value();
    steps.add(parts.own_ns(), parts);
  }
  return steps;
}

Periods windows_of(const std::vector<RunFigures>& runs, bool without_warm_up) {
  Periods windows;
  for (const RunFigures& run : runs) {
    const TimeParts& parts = run.main->parts.value();
    const uint64_t left_out_ns =
        parts[TimePart::kUnknown] + (without_warm_up ? run.main->steps.value().warm_up_ns : 0);
    windows.add(parts.own_ns() - std::min(left_out_ns, parts.own_ns()), parts);
  }
  return windows;
}

bool has_more_waits(const std::vector<RunFigures>& before, const std::vector<RunFigures>& after) {
  return mean_waits(after) > mean_waits(before);
}

std::string sign_of_busy_host(const Periods& before, const Periods& after, double threshold,
                              bool waits_more) {
  RunTimes base_ns = before.all_ns;
  std::ranges::sort(base_ns);
  if (std::ranges::min(after.all_ns) < base_ns[(base_ns.size() - 1) / 2] * (1 + threshold / 2))
    return "one new run is as fast as the baseline's median, as when the host was busy in the others";
  const auto growth_ns = [&](RunTimes Periods::*part) {
    return mean_of(after.*part) - mean_of(before.*part);
  };
  const double all_ns = growth_ns(&Periods::all_ns);
  if (!waits_more && growth_ns(&Periods::waking_ns) > 0.75 * all_ns &&
      growth_ns(&Periods::copies_ns) < 0.02 * all_ns)
    return "the host came back later from waiting for the same GPU work, as when it is busy";
  return "";
}

}  // namespace warpwise::reporter::compare
