#pragma once

#include "reporter/analysis/recording.h"

namespace warpwise::reporter {

// One entry for each of a process's GPUs that did any work.
std::vector<GpuTime> times_of(const Recording& recording, const Recording::Process& process,
                              bool with_margins);

}  // namespace warpwise::reporter
