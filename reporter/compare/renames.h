#pragma once

#include "reporter/compare/matching.h"

namespace warpwise::reporter::compare {

// Joins a kernel that is gone and a new one, where they alone have the same shapes, launch count, place among
// the other kernels, and calling function.
void pair_renamed(std::vector<Match>& matches);

}  // namespace warpwise::reporter::compare
