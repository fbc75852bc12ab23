#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "occupancy/dim3.h"

// What a kernel is recompiled for, and the test of whether a launch is such a one.
namespace warpwise::formats {

// A kernel's argument, or a member of one.
struct ArgumentPlace {
  uint32_t argument = 0;  // from 0
  uint32_t offset = 0;
  uint32_t bytes = sizeof(uint64_t);

  auto operator<=>(const ArgumentPlace&) const = default;
};

struct ConstantArgument {
  ArgumentPlace place;
  uint64_t value = 0;

  auto operator<=>(const ConstantArgument&) const = default;
};

struct PointerArgument {
  struct Range {
    int64_t first = 0;
    int64_t end = 0;

    auto operator<=>(const Range&) const = default;
  };

  ArgumentPlace place;
  bool is_written = false;
  bool is_restrict = false;
  std::optional<Range> range;  // of the bytes that are reached through it, given the constants and the grid

  auto operator<=>(const PointerArgument&) const = default;
};

// Other threads do the work of the launch's own.
struct Remapping {
  Dim3 block;
  bool swaps_axes = false;  // x and y
  uint32_t items = 1;       // of the old threads for each new one

  auto operator<=>(const Remapping&) const = default;
};

struct Specialisation {
  static constexpr size_t kMaxPointers = 64;

  std::vector<ConstantArgument> constants;
  std::optional<Dim3> grid;
  // If any pointer is restricted, these two have every argument from which an address is made.
  std::vector<PointerArgument> pointers;
  std::vector<ArgumentPlace> offsets;  // too small to be addresses

  std::optional<Remapping> remapping;
  uint32_t min_blocks = 0;  // of __launch_bounds__; 0 leaves it out

  [[nodiscard]] bool needs_constants() const { return !constants.empty() || grid; }
  // The grid in which the new code does the work of such a launch. Empty if it cannot.
  [[nodiscard]] std::optional<Dim3> new_grid(Dim3 launch_grid, Dim3 launch_block) const;
  auto operator<=>(const Specialisation&) const = default;
};

// Addresses from `first` up to `end`.
struct Extent {
  uint64_t first = 0;
  uint64_t end = 0;

  [[nodiscard]] bool overlaps(Extent other) const {
    return std::max(first, other.first) < std::min(end, other.end);
  }
};

// No memory of CUDA's lies this near to address 0.
constexpr bool is_small(uint64_t value) { return value + (uint64_t{1} << 32) < uint64_t{1} << 33; }

// What the kernel can reach through a pointer, whose accesses stay within `allocation`.
inline Extent reach_of(const PointerArgument& pointer, uint64_t address, Extent allocation) {
  if (!pointer.range) return allocation;
  return {std::max(allocation.first, address + pointer.range->first),
          std::min(allocation.end, address + pointer.range->end)};
}

inline bool must_be_apart(const PointerArgument& one, const PointerArgument& other) {
  return (one.is_restrict || other.is_restrict) && (one.is_written || other.is_written);
}

// `value_at` reads an ArgumentPlace. `allocation_at` gives the Extent of memory that no other address leads
// to, or nothing. It allocates nothing, since it runs at every launch.
template <typename ValueAt, typename AllocationAt>
bool conditions_hold(const Specialisation& made_for, ValueAt value_at, AllocationAt allocation_at) {
  for (const ConstantArgument& constant : made_for.constants) {
    if (value_at(constant.place) != constant.value) return false;
  }
  for (const ArgumentPlace& offset : made_for.offsets) {
    if (!is_small(value_at(offset))) return false;
  }
  const std::vector<PointerArgument>& pointers = made_for.pointers;
  if (pointers.empty()) return true;
  std::array<Extent, Specialisation::kMaxPointers> reaches;
  for (size_t index = 0; index < pointers.size(); ++index) {
    const uint64_t address = value_at(pointers[index].place);
    if (address == 0) continue;
    const std::optional<Extent> allocation = allocation_at(address);
    if (!allocation) return false;
    reaches[index] = reach_of(pointers[index], address, *allocation);
    for (size_t other = 0; other < index; ++other) {
      if (must_be_apart(pointers[index], pointers[other]) && reaches[index].overlaps(reaches[other]))
        return false;
    }
  }
  return true;
}

}  // namespace warpwise::formats
