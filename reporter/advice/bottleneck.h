#pragma once

#include "reporter/model/summary.h"

namespace warpwise::reporter {

bool is_cache_busy(const Counters& counters);

// docs/advice.md has the tests and their order.
Bottleneck find_bottleneck(const Configuration& configuration);
// For a kernel of which that knows nothing.
Bottleneck bottleneck_by_samples(const KernelSamples& samples);

// Whether fewer loads and stores could shorten a kernel with this bottleneck.
bool less_traffic_may_help(const Configuration& configuration);
// Whether more resident warps, or another block, could shorten a kernel with this bottleneck.
bool shape_may_help(const Configuration& configuration);

}  // namespace warpwise::reporter
