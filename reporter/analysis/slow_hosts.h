#pragma once

#include "reporter/model/summary.h"

namespace warpwise::reporter {

inline constexpr double kStragglerRatio = 1.1;

struct RankTimes {
  Rank* rank = nullptr;
  std::vector<const GpuTime*> times;  // of its processes
};

// Marks the ranks that are stragglers because their GPU waits for their host. They need their compute times.
void find_slow_hosts(const std::vector<RankTimes>& ranks);

}  // namespace warpwise::reporter
