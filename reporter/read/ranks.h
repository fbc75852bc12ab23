#pragma once

#include "reporter/read/recording.h"

namespace warpwise::reporter {

bool has_ranks(const Recording& recording);

// In order of rank. Where no process has a rank, the processes are held against each other.
std::vector<Rank> finish_ranks(const Recording& recording);

}  // namespace warpwise::reporter
