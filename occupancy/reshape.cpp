#include "occupancy/reshape.h"

#include <algorithm>

namespace warpwise::occupancy {
namespace {

bool fits(Dim3 extent, Dim3 most) {
  return std::ranges::all_of(kAxes,
                             [&](auto axis) { return extent.*axis >= 1 && extent.*axis <= most.*axis; });
}

bool within_two(uint64_t one, uint64_t other) {
  return std::max(one, other) - std::min(one, other) <= std::min(one, other);
}

}  // namespace

bool is_legal_grid(Dim3 grid) { return fits(grid, kMaxGrid); }
bool is_legal_block(Dim3 block) { return fits(block, kMaxBlock) && block.volume() <= kMaxBlockThreads; }

std::optional<Dim3> regrid(const FreeAxes& free_axes, Dim3 grid, Dim3 block, Dim3 new_block) {
  if (!is_legal_grid(grid) || !is_legal_block(block) || !is_legal_block(new_block)) return std::nullopt;
  Dim3 new_grid = grid;
  for (size_t index = 0; index < kAxes.size(); ++index) {
    const uint32_t from = block.*kAxes[index];
    const uint32_t to = new_block.*kAxes[index];
    if (from == to) continue;
    if (!free_axes.grid_axis[index]) return std::nullopt;
    const auto axis = kAxes[*free_axes.grid_axis[index]];
    const uint64_t threads = uint64_t{grid.*axis} * from;
    if (threads % to != 0 || threads / to > kMaxGrid.*axis) return std::nullopt;
    new_grid.*axis = static_cast<uint32_t>(threads / to);
  }
  const bool is_bounded = grid.volume() <= free_axes.max_threads / block.volume() &&
                          std::max(grid.volume(), new_grid.volume()) <= free_axes.max_blocks;
  return is_bounded ? std::optional(new_grid) : std::nullopt;
}

bool are_near(Dim3 grid, Dim3 other) {
  return within_two(grid.volume(), other.volume()) &&
         std::ranges::all_of(kAxes, [&](auto axis) { return within_two(grid.*axis, other.*axis); });
}

}  // namespace warpwise::occupancy
