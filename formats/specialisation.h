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

// The least and the most that an integer argument may be, read as signed.
struct BoundedArgument {
  ArgumentPlace place;
  int64_t least = 0;
  int64_t most = 0;

  auto operator<=>(const BoundedArgument&) const = default;
};

constexpr int64_t as_signed(uint64_t value, uint32_t bytes) {
  const uint32_t unused_bits = 64 - 8 * bytes;
  return static_cast<int64_t>(value << unused_bits) >> unused_bits;
}

// A pointer's own value says nothing of the memory that it leads to: it may lie past the end of its array, or
// far before it. So that follows from `range` and `sure_access`, which are offsets in bytes.
struct PointerArgument {
  struct Range {
    int64_t first = 0;
    int64_t end = 0;

    auto operator<=>(const Range&) const = default;
  };

  ArgumentPlace place;
  bool is_written = false;
  bool is_restrict = false;
  std::optional<Range> range;  // that holds all accesses through it
  // A range that holds an access which every launch makes. The others go to the same allocation.
  std::optional<Range> sure_access;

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
  // What the pointers' ranges were worked out from. The code does not depend on these.
  std::vector<BoundedArgument> bounds;
  std::optional<Dim3> bounded_grid;

  std::optional<Remapping> remapping;
  uint32_t min_blocks = 0;  // of __launch_bounds__; 0 leaves it out
  // If not 0, the code serves every block of at most so many threads, and not just one. It is not remapped.
  uint32_t any_block_up_to = 0;

  // Whether it serves only one value of some argument, or one grid.
  [[nodiscard]] bool needs_constants() const;
  void forget_pointers();
  // The grid in which the new code does the work of such a launch. Empty if it cannot.
  [[nodiscard]] std::optional<Dim3> new_grid(Dim3 launch_grid, Dim3 launch_block) const;
  [[nodiscard]] Dim3 new_block(Dim3 launch_block) const {
    return remapping ? remapping->block : launch_block;
  }
  auto operator<=>(const Specialisation&) const = default;
};

// Addresses from `first` up to `end`.
struct Extent {
  uint64_t first = 0;
  uint64_t end = 0;

  [[nodiscard]] bool overlaps(Extent other) const {
    return std::max(first, other.first) < std::min(end, other.end);
  }
  bool operator==(const Extent&) const = default;
};

inline constexpr Extent kAllAddresses{0, UINT64_MAX};

// No memory of CUDA's lies this near to address 0.
constexpr bool is_small(uint64_t value) { return value + (uint64_t{1} << 32) < uint64_t{1} << 33; }

// What the kernel can reach through a pointer. `allocation_at` gives the Extent of the memory at an address,
// or nothing if that is unknown or other addresses may lead to it too.
template <typename AllocationAt>
Extent reach_of(const PointerArgument& pointer, uint64_t address, AllocationAt allocation_at) {
  const auto allocation_of = [&](const std::optional<PointerArgument::Range>& range) {
    const std::optional<Extent> first = range ? allocation_at(address + range->first) : std::nullopt;
    const bool holds_all =
        first && (*first == kAllAddresses ? allocation_at(address + range->end - 1) == first
                                          : address + range->end <= first->end);
    return holds_all ? first : std::nullopt;
  };
  if (address == 0 || (pointer.range && pointer.range->first >= pointer.range->end)) return {};
  std::optional<Extent> allocation = allocation_of(pointer.sure_access);
  if (!allocation) allocation = allocation_of(pointer.range);
  if (!allocation || !pointer.range) return allocation.value_or(kAllAddresses);
  return {std::max(allocation->first, address + pointer.range->first),
          std::min(allocation->end, address + pointer.range->end)};
}

inline bool must_be_apart(const PointerArgument& one, const PointerArgument& other) {
  return (one.is_restrict || other.is_restrict) && (one.is_written || other.is_written);
}

// `value_at` reads an ArgumentPlace. It allocates nothing, since it runs at every launch.
template <typename ValueAt, typename AllocationAt>
bool conditions_hold(const Specialisation& made_for, ValueAt value_at, AllocationAt allocation_at) {
  for (const ConstantArgument& constant : made_for.constants) {
    if (value_at(constant.place) != constant.value) return false;
  }
  for (const ArgumentPlace& offset : made_for.offsets) {
    if (!is_small(value_at(offset))) return false;
  }
  for (const auto& [place, least, most] : made_for.bounds) {
    const int64_t value = as_signed(value_at(place), place.bytes);
    if (value < least || value > most) return false;
  }
  const std::vector<PointerArgument>& pointers = made_for.pointers;
  if (pointers.empty()) return true;
  std::array<Extent, Specialisation::kMaxPointers> reaches;
  for (size_t index = 0; index < pointers.size(); ++index) {
    reaches[index] = reach_of(pointers[index], value_at(pointers[index].place), allocation_at);
    for (size_t other = 0; other < index; ++other) {
      if (must_be_apart(pointers[index], pointers[other]) && reaches[index].overlaps(reaches[other]))
        return false;
    }
  }
  return true;
}

}  // namespace warpwise::formats
