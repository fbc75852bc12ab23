#include "proto/plan.h"

#include <algorithm>

namespace warpwise::proto {

std::optional<Dim3> Rule::grid_for(Dim3 grid, Dim3 launch_block, uint32_t shared_bytes) const {
  if (launch_block != block) return std::nullopt;
  if (evidence == Evidence::kChecked) {
    const bool is_same = grid == grids.front() && shared_bytes == dynamic_shared_bytes;
    return is_same ? std::optional(new_grid) : std::nullopt;
  }
  if (std::ranges::none_of(grids, [&](Dim3 timed) { return occupancy::are_near(grid, timed); }))
    return std::nullopt;
  return occupancy::regrid(freedom, grid, block, new_block);
}

}  // namespace warpwise::proto
