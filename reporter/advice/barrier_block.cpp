#include <fmt/core.h>

#include <bit>

#include "reporter/advice/rules.h"
#include "reporter/model/units.h"

namespace warpwise::reporter::advice {

std::optional<Finding> barrier_block(const Subject& subject) {
  if (!subject.is_held_by_occupancy() || subject.occupancy().blocks_per_sm != 1 || subject.threads < 128)
    return std::nullopt;
  const Configuration& configuration = subject.configuration;
  auto stalls = configuration.counters ? configuration.counters->barrier_stalls : std::nullopt;
  if (const KernelSamples* samples = configuration.usable_samples(); samples != nullptr && !stalls)
    stalls = samples->share_of(Stall::kBarrier);
  // A launch does not show its barriers. Without counters or samples, shared memory is the sign of them.
  if (stalls ? *stalls < 0.1 : configuration.demand().shared_bytes == 0) return std::nullopt;
  const uint32_t smaller = std::min(std::bit_floor(subject.threads / 2), 256U);
  if (subject.occupancy_with(smaller).warps_per_sm() < subject.occupancy().warps_per_sm())
    return std::nullopt;
  const std::string waiting =
      stalls ? fmt::format("its warps spend {} of their time at barriers", percent_text(*stalls))
             : "it uses shared memory, so it probably has barriers";
  return subject.reshape(
      smaller, fmt::format("One block fills an SM and {}, with no other block to run meanwhile", waiting),
      stalls.value_or(0.5));
}

}  // namespace warpwise::reporter::advice
