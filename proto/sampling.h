#pragma once

#include <cstdint>

namespace warpwise::proto {

// Two CUDA events add some microseconds to what they time, so shorter samples are only a bound.
inline constexpr uint64_t kShortestSampleNs = 20'000;

}  // namespace warpwise::proto
