#pragma once

#include "reporter/model/summary.h"

namespace warpwise::reporter {

bool is_cache_busy(const Counters& counters);

// From the counters and the launch, then from the samples. docs/advice.md has the tests and their order.
void set_bottleneck(Configuration& configuration);

// Whether fewer loads and stores could shorten a kernel with this bottleneck.
bool less_traffic_may_help(const Configuration& configuration);
// Whether more resident warps, or another block, could shorten a kernel with this bottleneck.
bool shape_may_help(const Configuration& configuration);

}  // namespace warpwise::reporter
