#pragma once

#include "reporter/compare/matching.h"
#include "reporter/read/inputs.h"

namespace warpwise::reporter::compare {

// Reads one side of a comparison: traces, logs or JSON reports, each holding one run or several.
// Each configuration of the result has an entry in times_by_run for every run. Throws InputError.
Side read_side(const std::vector<std::string>& paths, const ReadOptions& options);

// What a comparison needs of `report --format json`.
Side read_baseline(std::istream& stream);

}  // namespace warpwise::reporter::compare
