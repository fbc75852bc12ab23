#pragma once

#include "reporter/compare/changes.h"

namespace warpwise::reporter::compare {

// The lines that took most of what a slower kernel has added, where both sides have its samples.
std::optional<Change> grown_lines(const Match& match);

}  // namespace warpwise::reporter::compare
