#pragma once

#include "tuner/proof/algebra.h"
#include "tuner/proof/liveness.h"

namespace warpwise::tuner {

struct Flow {
  std::string why_not;         // empty if the function cannot tell the shapes apart
  occupancy::FreeAxes limits;  // on the launch, for that to hold
};

// For a function that keeps to the allow-list, and whose arguments and callees' results are the same in every
// shape: decides whether its addresses, stored values, branches, calls and results are so too.
Flow follow_indices(const LiveCode& code, AxisPair pair);

}  // namespace warpwise::tuner
