#pragma once

#include "reporter/account/process_account.h"
#include "reporter/analysis/recording.h"

namespace warpwise::reporter {

// What one site has cost, and in how many of the main loop's steps it ran.
struct PhaseSite {
  const account::SiteCost* cost = nullptr;
  uint64_t steps = 0;
};

// The steps first, and then the other branches of the tree of calls that matter, the longest first. Empty if
// there are none of those.
std::vector<Phase> find_phases(std::span<const PhaseSite> sites, uint64_t steps, const Process& process);

}  // namespace warpwise::reporter
