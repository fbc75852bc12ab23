#pragma once

#include "reporter/model/summary.h"

namespace warpwise::reporter {

// A finding about the run, or else one about a kernel, which stands for the same one on the kernel's other
// grids.
struct RankedFinding {
  const Configuration* configuration = nullptr;
  const Finding* finding = nullptr;
  double share = 0;  // the most that it saves, of all GPU time
  const RunFinding* about_run = nullptr;
  double saving_ns = 0;  // the most that it saves of one run's wall time
};

// The most wall time saved first. Unless `all`, only what is worth a line, and one new shape for each launch.
std::vector<RankedFinding> rank_advice(const Summary& summary, bool all);

}  // namespace warpwise::reporter
