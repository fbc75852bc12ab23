#pragma once

#include "reporter/compare/matching.h"
#include "reporter/compare/timing.h"

namespace warpwise::reporter::compare {

// How much of the program's work each run has. A faster server does more in a window of the same length, so
// the totals of windows cannot be held against each other.
struct Work {
  bool is_window = false;
  bool is_same_loop = false;  // in all runs, and cut into steps alike
  bool steps_differ = false;
  // What brings a window's totals to the mean work of the baseline. All are 1 for whole runs.
  RunTimes base_scales;
  RunTimes new_scales;
  // The share by which a scaled count can be off, since a window starts and stops within a step.
  double edge_share = 0;
  std::string note;  // how the sides are compared, unless that is by their totals
};

Work work_of(const Side& base, const Side& changed, const std::vector<Match>& matches);

// Multiplies each run's value by that run's scale.
void scale(std::vector<double>& values, const RunTimes& scales);

}  // namespace warpwise::reporter::compare
