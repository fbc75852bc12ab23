#include "formats/specialisation.h"

#include "occupancy/reshape.h"

namespace warpwise::formats {

bool Specialisation::needs_constants() const {
  return !constants.empty() || grid || bounded_grid ||
         std::ranges::any_of(bounds, [](const BoundedArgument& one) { return one.least == one.most; });
}

void Specialisation::forget_pointers() {
  pointers.clear();
  offsets.clear();
  bounds.clear();
  bounded_grid.reset();
}

std::optional<Dim3> Specialisation::new_grid(Dim3 launch_grid, Dim3 launch_block) const {
  using occupancy::kAxes;
  if (grid.value_or(launch_grid) != launch_grid || bounded_grid.value_or(launch_grid) != launch_grid)
    return std::nullopt;
  if (!occupancy::is_legal_grid(launch_grid)) return std::nullopt;
  if (any_block_up_to != 0 && launch_block.volume() > any_block_up_to) return std::nullopt;
  if (!remapping) return launch_grid;
  Dim3 result;
  for (size_t axis = 0; axis < kAxes.size(); ++axis) {
    const auto old_axis = kAxes[remapping->swaps_axes && axis < 2 ? 1 - axis : axis];
    const uint64_t threads = uint64_t{launch_grid.*old_axis} * launch_block.*old_axis;
    const uint64_t in_block = uint64_t{remapping->block.*kAxes[axis]} * (axis == 0 ? remapping->items : 1);
    // Without a constant grid, the code works the old one out from the new.
    if (threads > INT32_MAX || (!grid && threads % in_block != 0)) return std::nullopt;
    result.*kAxes[axis] = static_cast<uint32_t>(divide_up(threads, in_block));
  }
  return occupancy::is_legal_grid(result) ? std::optional(result) : std::nullopt;
}

}  // namespace warpwise::formats
