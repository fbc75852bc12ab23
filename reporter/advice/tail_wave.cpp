#include <fmt/core.h>

#include "reporter/advice/rules.h"
#include "reporter/model/units.h"

namespace warpwise::reporter::advice {

std::optional<Finding> tail_wave(const Subject& subject) {
  if (!subject.waves || subject.waves->whole == 0 || subject.waves->tail_blocks == 0 ||
      !subject.lasts_at_least(20'000))
    return std::nullopt;
  const occupancy::Waves& waves = *subject.waves;
  // At worst the last wave takes as long as a full one.
  const double wasted = 1 - waves.count / static_cast<double>(waves.whole + 1);
  if (wasted < 0.2) return std::nullopt;
  return Finding{.cause = fmt::format("{} blocks run at once, so after {} the last {} nearly alone",
                                      count_text(waves.blocks_per_wave), counted(waves.whole, "full wave"),
                                      counted(waves.tail_blocks, "block runs", "blocks run")),
                 .change = fmt::format("Share the work evenly among {} blocks of {}",
                                       waves.whole * waves.blocks_per_wave,
                                       to_string(subject.configuration.block.value())),
                 .caution = "The code may assume its grid or block size",
                 .most_saved = wasted};
}

}  // namespace warpwise::reporter::advice
