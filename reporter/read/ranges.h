#pragma once

#include "reporter/read/recording.h"

namespace warpwise::reporter {

// Costliest first.
std::vector<Range> finish_ranges(const Recording& recording);

}  // namespace warpwise::reporter
