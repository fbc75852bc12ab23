#pragma once

#include <functional>
#include <map>

#include "tuner/search/space.h"

namespace warpwise::tuner {

// Runs a candidate from the launch's saved state and gives its time. Empty if it cannot run.
using Measure = std::function<std::optional<uint64_t>(const Variant&)>;
using Timings = std::map<Variant, uint64_t>;

// Timings of one shape vary by less than this.
inline constexpr double kLeastGain = 1.03;

enum class Effort : uint8_t {
  kExplore,  // around every shape that is not a clear loser
  kClimb,    // only around the best
  kStop,
};

// Tries the seeds, then always a neighbour of the fastest shape that has one left, and then the best shape's
// carve-outs. `timings` starts with the original.
void local_search(const Space& space, Timings& timings, const Measure& measure,
                  const std::function<Effort()>& effort);

// The few that may beat the original, fastest first.
std::vector<Variant> finalists_of(const Timings& timings, const Variant& original);

// Empty unless one is faster than the original by more than timings vary.
std::optional<Variant> winner_of(const Timings& timings, const Variant& original);

}  // namespace warpwise::tuner
