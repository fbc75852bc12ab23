#include "occupancy/limits.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace warpwise::occupancy {
namespace {

// From NVIDIA's occupancy spreadsheets, programming guides and cuda_occupancy.h, in the order of the
// fields of Limits.
// clang-format off
constexpr Limits kLimits[] = {
    { 10,  512, 24,  8,   8192,  8192, 124, 256, 2,  16384,  16384, 512,    0},
    { 11,  512, 24,  8,   8192,  8192, 124, 256, 2,  16384,  16384, 512,    0},
    { 12,  512, 32,  8,  16384, 16384, 124, 512, 2,  16384,  16384, 512,    0},
    { 13,  512, 32,  8,  16384, 16384, 124, 512, 2,  16384,  16384, 512,    0},
    { 20, 1024, 48,  8,  32768, 32768,  63,  64, 2,  49152,  49152, 128,    0},
    { 21, 1024, 48,  8,  32768, 32768,  63,  64, 2,  49152,  49152, 128,    0},
    { 30, 1024, 64, 16,  65536, 65536,  63, 256, 4,  49152,  49152, 256,    0},
    { 32, 1024, 64, 16,  65536, 32768, 255, 256, 4,  49152,  49152, 256,    0},
    { 35, 1024, 64, 16,  65536, 65536, 255, 256, 4,  49152,  49152, 256,    0},
    { 37, 1024, 64, 16, 131072, 65536, 255, 256, 4, 114688,  49152, 256,    0},
    { 50, 1024, 64, 32,  65536, 65536, 255, 256, 4,  65536,  49152, 256,    0},
    { 52, 1024, 64, 32,  65536, 65536, 255, 256, 4,  98304,  49152, 256,    0},
    { 53, 1024, 64, 32,  65536, 32768, 255, 256, 4,  65536,  49152, 256,    0},
    { 60, 1024, 64, 32,  65536, 65536, 255, 256, 2,  65536,  49152, 256,    0},
    { 61, 1024, 64, 32,  65536, 65536, 255, 256, 4,  98304,  49152, 256,    0},
    { 62, 1024, 64, 32,  65536, 32768, 255, 256, 4,  65536,  49152, 256,    0},
    { 70, 1024, 64, 32,  65536, 65536, 255, 256, 4,  98304,  98304, 256,    0},
    { 72, 1024, 64, 32,  65536, 65536, 255, 256, 4,  98304,  98304, 256,    0},
    { 75, 1024, 32, 16,  65536, 65536, 255, 256, 4,  65536,  65536, 256,    0},
    { 80, 1024, 64, 32,  65536, 65536, 255, 256, 4, 167936, 166912, 128, 1024},
    { 86, 1024, 48, 16,  65536, 65536, 255, 256, 4, 102400, 101376, 128, 1024},
    { 87, 1024, 48, 16,  65536, 65536, 255, 256, 4, 167936, 166912, 128, 1024},
    { 88, 1024, 48, 16,  65536, 65536, 255, 256, 4, 102400, 101376, 128, 1024},
    { 89, 1024, 48, 24,  65536, 65536, 255, 256, 4, 102400, 101376, 128, 1024},
    { 90, 1024, 64, 32,  65536, 65536, 255, 256, 4, 233472, 232448, 128, 1024},
    {100, 1024, 64, 32,  65536, 65536, 255, 256, 4, 233472, 232448, 128, 1024},
    {101, 1024, 48, 24,  65536, 65536, 255, 256, 4, 233472, 232448, 128, 1024},  // 11.0 before CUDA 13
    {103, 1024, 64, 32,  65536, 65536, 255, 256, 4, 233472, 232448, 128, 1024},
    {110, 1024, 48, 24,  65536, 65536, 255, 256, 4, 233472, 232448, 128, 1024},
    {120, 1024, 48, 24,  65536, 65536, 255, 256, 4, 102400, 101376, 128, 1024},
    {121, 1024, 48, 24,  65536, 65536, 255, 256, 4, 102400, 101376, 128, 1024},
};
// clang-format on

}  // namespace

std::span<const Limits> all_limits() { return kLimits; }

std::optional<Limits> find_limits(uint32_t capability) {
  const auto* found = std::ranges::find(kLimits, capability, &Limits::capability);
  return found == std::end(kLimits) ? std::nullopt : std::optional(*found);
}

Limits nearest_limits(uint32_t capability) {
  Limits nearest = kLimits[0];
  for (const Limits& limits : kLimits) {
    if (limits.capability <= capability) nearest = limits;
  }
  nearest.capability = capability;
  return nearest;
}

Dim3 max_block(const Limits& limits) {
  return {limits.max_threads_per_block, limits.max_threads_per_block, 64};
}

Dim3 max_grid(const Limits& limits) {
  return {limits.capability >= 30 ? 2147483647U : 65535U, 65535, limits.capability >= 20 ? 65535U : 1U};
}

std::optional<uint32_t> parse_capability(std::string_view text) {
  std::string name;
  for (const unsigned char letter : text) {
    if (letter != '_' && letter != '-' && letter != ' ') name += static_cast<char>(std::tolower(letter));
  }
  for (const std::string_view prefix : {"sm", "compute"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  if (name.ends_with('a') || name.ends_with('f')) name.pop_back();
  if (name.size() >= 3 && name[name.size() - 2] == '.') name.erase(name.size() - 2, 1);

  uint32_t capability = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), capability);
  if (error != std::errc() || end != name.data() + name.size() || capability < 10) return std::nullopt;
  return capability;
}

std::string capability_name(uint32_t capability) {
  return std::to_string(capability / 10) + "." + std::to_string(capability % 10);
}

}  // namespace warpwise::occupancy
