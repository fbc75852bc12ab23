#pragma once

#include "reporter/compare/matching.h"

namespace warpwise::reporter::compare {

// Joins a kernel that is gone and a new one, where they alone have the same shapes, launch count, place among
// the other kernels, and calling function.
void pair_renamed(std::vector<Match>& matches);

// Profilers spell a kernel's scopes, template arguments and parameters differently. This joins what is left
// over by its function's name alone.
void pair_by_function_name(std::vector<Match>& matches);

}  // namespace warpwise::reporter::compare
