// Which patterns of allocating are a leak.

#include "reporter/analysis/high_water.h"

#include "tests/support/property.h"

namespace warpwise::reporter {
namespace {

using tests::any;

// Each step makes `temporary` allocations that it frees, and `kept` more while it is before `last_growing`.
std::optional<Growth> growth_in_loop(uint64_t steps, uint64_t temporary, uint64_t kept, uint64_t last_growing,
                                     uint64_t bytes) {
  constexpr uint64_t kStepNs = 1000;
  HighWater water;
  for (uint64_t step = 0; step <= steps; ++step) {
    uint64_t time_ns = step * kStepNs;
    for (uint64_t made = temporary + (step < last_growing ? kept : 0); made > 0; --made)
      water.allocate(++time_ns, bytes);
    for (uint64_t freed = 0; freed < temporary; ++freed) water.free(++time_ns);
  }
  std::vector<HighWater::Level> levels;
  water.append_levels(0, UINT64_MAX, levels);
  return growth_of(levels, {kStepNs, steps * kStepNs, steps - 1, kStepNs});
}

TEST(HighWater, FindsWhatEachStepKeepsWhateverItFrees) {
  tests::expect_always([] {
    const uint64_t kept = any(1, 5);
    const uint64_t bytes = any(1, 1 << 30);
    const auto growth = growth_in_loop(any(7, 200), any(0, 20), kept, UINT64_MAX, bytes);
    RC_ASSERT(growth.value_or(Growth{}).bytes_per_step == kept * bytes);
  });
}

TEST(HighWater, TakesACacheThatLevelsOffForNoLeak) {
  tests::expect_always([] {
    const uint64_t steps = any(20, 200);
    RC_ASSERT(!growth_in_loop(steps, any(0, 20), any(0, 5), any<uint64_t>(0, steps * 3 / 4), 4096));
  });
}

}  // namespace
}  // namespace warpwise::reporter
