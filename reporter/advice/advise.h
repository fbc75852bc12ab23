#pragma once

#include "reporter/model/summary.h"

namespace warpwise::reporter {

// Gives the run and each configuration their findings, the largest possible gain first.
void advise(Summary& summary);
[[nodiscard]] inline Summary with_advice(Summary summary) {
  advise(summary);
  return summary;
}

// Why no launch shape can help: "DRAM", "issue" or "tensor", where that unit is near its peak.
std::optional<std::string> saturated_unit(const Configuration& configuration);

}  // namespace warpwise::reporter
