#pragma once

#include "proto/events.pb.h"
#include "reporter/model/summary.h"

namespace warpwise::reporter {

// The few innermost frames that may be the user's own: not CUDA's, a framework's or an installed package's.
// Where the user's module has no symbols, only the module is known.
std::vector<CallSite> user_frames(const wire::CallStack& stack);
// The first of them that is not the stub that nvcc made for `kernel`, which may be null.
std::optional<CallSite> find_call_site(const std::vector<CallSite>& frames, const KernelName* kernel);

// "solve (heat.cu:42)".
std::string call_site_text(const CallSite& site);
// `, in the range "load", after the wait at train.py:50`, as far as those are known.
std::string stall_text(const LineCost& line);
// "heat.cu:42".
std::string line_text(const CallSite& site);

}  // namespace warpwise::reporter
