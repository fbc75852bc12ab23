#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace warpwise {

// The extent of a grid, a block or a cluster.
struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;

  // Saturates, because a rejected launch can ask for anything.
  [[nodiscard]] constexpr uint64_t volume() const {
    uint64_t product = 0;
    return __builtin_mul_overflow(uint64_t{x} * y, uint64_t{z}, &product) ? UINT64_MAX : product;
  }
  [[nodiscard]] constexpr int dimensions() const {
    if (z != 1) return 3;
    return y != 1 ? 2 : 1;
  }
  auto operator<=>(const Dim3&) const = default;
};

// "256", "16x16" or "8x8x4".
inline std::string to_string(Dim3 extent) {
  std::string text = std::to_string(extent.x);
  if (extent.dimensions() >= 2) text += "x" + std::to_string(extent.y);
  if (extent.dimensions() == 3) text += "x" + std::to_string(extent.z);
  return text;
}

// As it is written between <<< and >>>: "256" or "dim3(16, 16)".
inline std::string to_source(Dim3 extent) {
  if (extent.dimensions() == 1) return std::to_string(extent.x);
  return "dim3(" + std::to_string(extent.x) + ", " + std::to_string(extent.y) +
         (extent.dimensions() == 3 ? ", " + std::to_string(extent.z) : "") + ")";
}

constexpr uint64_t divide_up(uint64_t value, uint64_t unit) {
  return value / unit + (value % unit != 0 ? 1 : 0);
}
constexpr uint64_t round_up(uint64_t value, uint64_t unit) { return divide_up(value, unit) * unit; }

}  // namespace warpwise
