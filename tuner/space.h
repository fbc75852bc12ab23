#pragma once

#include <vector>

#include "occupancy/reshape.h"
#include "proto/tuning.h"

namespace warpwise::tuner {

using proto::tuning::Candidate;

// The shapes that one search may try.
struct Space {
  std::vector<Candidate> candidates;  // without the original
  std::vector<Candidate> seeds;       // some of them, far apart, to start from
};

// Other blocks for the same threads. Each also fits any multiple of `common_grid`.
Space block_space(const Candidate& original, Dim3 common_grid, const occupancy::Freedom& freedom,
                  const proto::tuning::Description& kernel);

// Other numbers of blocks in x, for a grid-stride loop.
Space grid_space(const Candidate& original, const proto::tuning::Description& kernel);

// In doublings. Two shapes that differ by a doubling on one axis, or by one and a halving on another, are
// neighbours.
double distance(const Candidate& one, const Candidate& other);
inline constexpr double kNeighbourDistance = 1.5;

}  // namespace warpwise::tuner
