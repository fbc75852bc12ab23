#include <fmt/core.h>

#include <bit>

#include "reporter/advice/rules.h"
#include "reporter/model/units.h"

namespace warpwise::reporter::advice {

std::optional<Finding> small_grid(const Subject& subject) {
  // In a shorter kernel the time is the launch's own, however it is spread.
  if (!subject.blocks || *subject.blocks > subject.sms * 3 / 4 || !subject.lasts_at_least(10'000))
    return std::nullopt;
  const uint64_t blocks = *subject.blocks;
  const std::string cause = fmt::format("A grid of {} leaves {} of the {} SMs idle", counted(blocks, "block"),
                                        subject.sms - blocks, subject.sms);
  const double idle = 1 - static_cast<double>(blocks) / subject.sms;

  // Up to four warps run side by side on an SM's schedulers, so spreading those gains nothing.
  if (subject.threads > 4 * occupancy::kWarpThreads) {
    const auto spread =
        std::bit_floor(std::max<uint64_t>(blocks * subject.threads / subject.sms, occupancy::kWarpThreads));
    if (auto finding = subject.reshape(static_cast<uint32_t>(spread), cause, idle)) return finding;
  }
  return Finding{.cause = cause,
                 .change = fmt::format("Split the work over at least {} blocks", subject.sms),
                 .caution = "No gain if other streams keep those SMs busy",
                 .most_saved = idle};
}

}  // namespace warpwise::reporter::advice
