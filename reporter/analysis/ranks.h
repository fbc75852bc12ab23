#pragma once

#include "reporter/analysis/recording.h"

namespace warpwise::reporter {

bool has_ranks(const Recording& recording);

// In order of rank. Where no process has a rank, the processes are held against each other.
std::vector<Rank> summarise_ranks(const Recording& recording);

}  // namespace warpwise::reporter
