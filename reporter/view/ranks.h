#pragma once

#include "reporter/model/summary.h"

namespace warpwise::reporter {

// "1 straggler: rank 2 computes 2.00 times as long as the median".
std::string stragglers_text(const std::vector<Rank>& ranks);

}  // namespace warpwise::reporter
