#pragma once

#include "reporter/model/summary.h"

namespace warpwise::reporter::compare {

// A kernel's name without the parts that change from build to build.
std::string stable_name(const KernelName& name);

// All the configurations of one kernel on one side.
using Kernel = std::vector<const Configuration*>;

// One of the two is empty for a kernel that is new or gone.
struct Match {
  Kernel base;
  Kernel changed;
  bool is_ambiguous = false;  // several kernels share a stable name, and are taken together
};

std::vector<Match> match_kernels(const Summary& base, const Summary& changed);

}  // namespace warpwise::reporter::compare
