#pragma once

#include "reporter/import/profile.h"

namespace warpwise::reporter::import {

// The launch calls for which a file has no kernel. torch.profiler drops kernels without saying so.
struct MissingKernels {
  size_t at_edges = 0;  // before the first launch that has its kernel, or after the last
  size_t inside = 0;
};

// Counts them, and marks the time in which one may have run as not recorded.
MissingKernels mark_missing_kernels(Profile& profile);

}  // namespace warpwise::reporter::import
