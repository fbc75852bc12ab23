#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace warpwise::reporter {

// When one site first had each number of live allocations. A leak raises that mark step after step. A buffer
// that is replaced, and a cache that is bounded or emptied, soon stop doing so.
class HighWater {
 public:
  struct Level {
    uint64_t reached_ns = 0;
    uint64_t bytes = 0;             // of the allocation that first reached it
    uint64_t left_ns = UINT64_MAX;  // when the count last fell below it, unless it has come back
  };

  // Before any other call: so many were live when the recording began.
  void begin_with(uint64_t count) { base_ = count_ = count; }
  void allocate(uint64_t time_ns, uint64_t bytes);
  void free(uint64_t time_ns);

  // How many were live at a time after which the count did not rise again.
  [[nodiscard]] uint64_t count_at(uint64_t time_ns) const;
  // Appends the levels above `count` and up to `most`, and returns the highest count that there was.
  uint64_t append_levels(uint64_t count, uint64_t most, std::vector<Level>& levels) const;

 private:
  uint64_t base_ = 0;
  uint64_t count_ = 0;
  uint64_t left_base_ns_ = 0;
  std::vector<Level> levels_;  // those above the base
};

// The steps of a loop after its warm-up, less the last one.
struct SteadySteps {
  uint64_t from_ns = 0;
  uint64_t to_ns = 0;
  uint64_t count = 0;
  uint64_t median_ns = 0;
  uint64_t late_ns = 0;  // when the last four of them began; 0 if unknown

  // With fewer, a loop's first allocations cannot be told from a leak.
  static constexpr uint64_t kFewest = 6;
};

struct Growth {
  uint64_t count = 0;  // of the allocations that stayed
  uint64_t bytes = 0;
  uint64_t bytes_per_step = 0;
};
// Empty unless new levels were reached in many steps, up to the last ones.
std::optional<Growth> growth_of(std::span<const HighWater::Level> levels, const SteadySteps& steps);

}  // namespace warpwise::reporter
