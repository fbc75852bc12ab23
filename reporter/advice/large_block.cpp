#include <fmt/core.h>

#include "reporter/advice/rules.h"
#include "reporter/model/units.h"

namespace warpwise::reporter::advice {

std::optional<Finding> large_block(const Subject& subject) {
  if (!subject.is_held_by_occupancy()) return std::nullopt;
  const occupancy::Occupancy& present = subject.occupancy();
  if (present.warps_per_block % 2 != 0 || !subject.leaves_remainder()) return std::nullopt;
  return subject.reshape_for_occupancy(fmt::format(
      "An SM holds {} of {} threads, and what is left is too little for another, so occupancy is {}",
      counted(present.blocks_per_sm, "block"), subject.threads, percent_text(present.fraction())));
}

}  // namespace warpwise::reporter::advice
