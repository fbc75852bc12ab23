#pragma once

#include <array>
#include <optional>

#include "occupancy/dim3.h"

// Another block for the same threads.
namespace warpwise::occupancy {

inline constexpr std::array kAxes = {&Dim3::x, &Dim3::y, &Dim3::z};
inline constexpr std::array kAxisNames = {'x', 'y', 'z'};
inline constexpr Dim3 kMaxGrid{0x7fffffff, 65535, 65535};
inline constexpr Dim3 kMaxBlock{1024, 1024, 64};
inline constexpr uint32_t kMaxBlockThreads = 1024;

// The ways in which a kernel's launches may be cut into blocks.
struct FreeAxes {
  // For each axis of the block that may change, the axis of the grid that makes up for it.
  std::array<std::optional<uint8_t>, 3> grid_axis;
  // Past these, in the old shape or the new, an index could overflow in one and not in the other.
  uint64_t max_threads = UINT64_MAX;
  uint64_t max_blocks = UINT64_MAX;

  [[nodiscard]] bool any() const { return grid_axis[0] || grid_axis[1] || grid_axis[2]; }
  bool operator==(const FreeAxes&) const = default;
};

bool is_legal_grid(Dim3 grid);
bool is_legal_block(Dim3 block);

// The grid in which `new_block` makes exactly the threads of the launch. Empty if there is no legal one
// within the free_axes.
std::optional<Dim3> regrid(const FreeAxes& free_axes, Dim3 grid, Dim3 block, Dim3 new_block);

// Within a factor of two of each other, on each axis and in all.
bool are_near(Dim3 grid, Dim3 other);

}  // namespace warpwise::occupancy
