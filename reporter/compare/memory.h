#pragma once

#include "reporter/compare/budgets.h"
#include "reporter/compare/result.h"

namespace warpwise::reporter::compare {

// Adds to `comparison.run` a higher peak or a new leak at `level`, and a new death for want of memory as a
// failure. What a side lacks is not compared. It needs the comparison's precision.
void compare_memory(const Side& base, const Side& changed, Change::Level level, Comparison& comparison);

// max_peak_memory and max_growth.
void check_memory(const Side& side, const Policy& policy, BudgetResult& result);

}  // namespace warpwise::reporter::compare
