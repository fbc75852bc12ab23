#pragma once

#include "reporter/compare/result.h"

namespace warpwise::reporter::compare {

struct RunConditions {
  double min_share = 0;
  std::string why_no_timing;
  bool ignores_kernels = false;
  Work work;
};

// Adds to `comparison.run` what both sides hold of the step, the window, copies, waits and allocations, and
// to its notes what they lack. It needs the comparison's precision.
void compare_whole_runs(const Side& base, const Side& changed, const RunConditions& conditions,
                        Comparison& comparison);

}  // namespace warpwise::reporter::compare
