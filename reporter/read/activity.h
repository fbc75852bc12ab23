#pragma once

#include "reporter/read/recording.h"

namespace warpwise::reporter {

// One for each run in which the GPU did anything.
std::vector<Activity> finish_activity(const Recording& recording);

}  // namespace warpwise::reporter
