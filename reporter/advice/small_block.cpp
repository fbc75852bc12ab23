#include <fmt/core.h>

#include "reporter/advice/rules.h"
#include "reporter/model/units.h"

namespace warpwise::reporter::advice {

std::optional<Finding> small_block(const Subject& subject) {
  if (!subject.is_held_by_occupancy() || !subject.occupancy().limited_by(occupancy::Resource::kBlocks))
    return std::nullopt;
  auto finding = subject.reshape_for_occupancy(fmt::format(
      "An SM holds at most {} blocks, so blocks of {} fill only {} of it", subject.occupancy().blocks_per_sm,
      counted(subject.threads, "thread"), percent_text(subject.occupancy().fraction())));
  // Short blocks are also held back by the rate at which an SM starts them, and fewer blocks lift that too.
  if (finding)
    finding->most_saved = 1 - subject.threads / static_cast<double>(finding->shape.value().block.volume());
  return finding;
}

}  // namespace warpwise::reporter::advice
