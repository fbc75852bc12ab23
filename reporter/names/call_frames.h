#pragma once

#include "reporter/model/calls.h"
#include "reporter/names/call_site.h"

namespace warpwise::reporter {

// Whether Python code is a package's, and only hands a call on.
bool is_plumbing(const proto::Frame& frame);

// A path as a report shows it: outermost first, and without the plumbing of CUDA and of frameworks. `kernel`
// is what the path launches, and may be null.
std::vector<CallFrame> shown_frames(const CallPath& path, const KernelName* kernel);

// The function in which native code was sampled, after those that it is inlined into. `path` may be null.
std::vector<CallFrame> sampled_frames(const CallPath* path);

// The module and the operation that XLA names in a path of NVTX ranges, as far as it does.
std::vector<CallFrame> xla_frames(std::string_view range);

}  // namespace warpwise::reporter
