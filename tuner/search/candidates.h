#pragma once

#include "tuner/search/confirmation.h"
#include "tuner/search/program_search.h"

namespace warpwise::tuner {

// The winners of a search, sorted by what is to become of them.
struct Candidates {
  // The first has each target's best exact rule. Each of its other rules is in a group of its own.
  std::vector<RuleGroup> groups;
  RuleGroup unchecked;  // No whole run could show that they are right, so none is spent on them.
  std::vector<DroppedRule> dropped;
};

Candidates candidates_of(const ProgramSearch& program, uint64_t gpu_ns, size_t max_groups);

}  // namespace warpwise::tuner
