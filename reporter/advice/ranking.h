#pragma once

#include "reporter/model/summary.h"

namespace warpwise::reporter {

// One finding, standing for the same one on the kernel's other grids.
struct RankedFinding {
  const Configuration* configuration = nullptr;
  const Finding* finding = nullptr;
  double share = 0;  // the most that it saves, of all GPU time
};

// The largest gain first. Unless `all`, only what is worth a line, and one new shape for each launch.
std::vector<RankedFinding> rank_advice(const Summary& summary, bool all);

}  // namespace warpwise::reporter
