#pragma once

#include "reporter/analysis/recording.h"

namespace warpwise::reporter {

bool has_ranks(const Recording& recording);

// The place of each process's own entry in a list of GpuTime.
using ProcessTimes = std::map<const Recording::Process*, size_t>;

// In order of rank. Where no process has a rank, the processes are held against each other.
std::vector<Rank> summarise_ranks(const Recording& recording, const std::vector<GpuTime>& times,
                                  const ProcessTimes& places);

}  // namespace warpwise::reporter
