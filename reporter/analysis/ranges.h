#pragma once

#include "reporter/analysis/recording.h"

namespace warpwise::reporter {

// Costliest first.
std::vector<Range> summarise_ranges(const Recording& recording);

}  // namespace warpwise::reporter
