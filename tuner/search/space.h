#pragma once

#include <vector>

#include "occupancy/reshape.h"
#include "tuner/search/runner.h"

namespace warpwise::tuner {

// The shapes that one search may try.
struct Space {
  std::vector<Variant> candidates;  // without the original
  std::vector<Variant> seeds;       // some of them, far apart, to start from
};

// Other blocks for the same threads. Each also fits any multiple of `common_grid`.
Space block_space(const Variant& original, Dim3 common_grid, const occupancy::FreeAxes& free_axes,
                  const Description& kernel);

// Other numbers of blocks in x, for a grid-stride loop.
Space grid_space(const Variant& original, const Description& kernel);

// In doublings. Two shapes that differ by a doubling on one axis, or by one and a halving on another, are
// neighbours.
double distance(const Variant& one, const Variant& other);
inline constexpr double kNeighbourDistance = 1.5;

}  // namespace warpwise::tuner
