#pragma once

#include "reporter/model/summary.h"

namespace warpwise::reporter {

// Gives each configuration its bottleneck, and them and the run their findings, the largest gain first.
void advise(Summary& summary);
[[nodiscard]] inline Summary with_advice(Summary summary) {
  advise(summary);
  return summary;
}

}  // namespace warpwise::reporter
