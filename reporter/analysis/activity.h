#pragma once

#include "reporter/analysis/recording.h"

namespace warpwise::reporter {

// One for each run in which the GPU did anything.
std::vector<Activity> summarise_activity(const Recording& recording);

}  // namespace warpwise::reporter
