#pragma once

#include "tuner/search/runner.h"

namespace warpwise::tuner {

// How many runs `tune` makes, and how it shares a time limit between trials and whole runs.
struct Schedule {
  static constexpr size_t kMaxTrialRuns = 3;  // A trial that faults or hangs ends one.

  std::chrono::nanoseconds budget{};
  size_t runs = 0;        // on each side of the confirmation
  size_t max_groups = 0;  // of rules

  // With the survey.
  [[nodiscard]] size_t max_runs() const;
  // After the survey, where one group of rules is confirmed as it is.
  [[nodiscard]] size_t usual_further_runs() const { return 1 + 2 * runs; }
  // One that leaves enough of the time that is left after the survey to confirm the first choices.
  [[nodiscard]] Schedule within(std::chrono::nanoseconds left, std::chrono::nanoseconds run_time) const;
};

}  // namespace warpwise::tuner
