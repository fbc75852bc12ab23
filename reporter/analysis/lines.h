#pragma once

#include "reporter/analysis/recording.h"

namespace warpwise::reporter {

// Costliest first. Where a process's launches have no sites, each kernel counts for the line of its first
// launch.
std::vector<Line> summarise_lines(const Recording& recording);

}  // namespace warpwise::reporter
