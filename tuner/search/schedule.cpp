#include "tuner/search/schedule.h"

#include "tuner/search/confirmation.h"

namespace warpwise::tuner {

size_t Schedule::max_runs() const { return 1 + kMaxTrialRuns + max_confirming_runs(max_groups, runs); }

Schedule Schedule::within(std::chrono::nanoseconds left, std::chrono::nanoseconds run_time) const {
  const auto spare_after = [&](size_t count) { return left - run_time * static_cast<int64_t>(count); };
  Schedule fitted = *this;
  const auto spare = spare_after(usual_further_runs() + runs);
  if (spare_after(1 + (max_groups + 2) * runs) < budget) fitted.max_groups = 1;
  // Trials run over their budget by the last compilation.
  const auto least = spare_after(1 + 2 * kLeastConfirmingRuns) / 2;
  fitted.budget = std::clamp(std::max(spare / 5 * 4, least), std::chrono::nanoseconds(), budget);
  return fitted;
}

}  // namespace warpwise::tuner
