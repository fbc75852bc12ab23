#pragma once

#include "proto/events.pb.h"
#include "reporter/model/summary.h"

namespace warpwise::reporter {

// The innermost frame that is the user's own: not CUDA's, a framework's or the stub that nvcc made for the
// kernel. Where the user's module has no symbols, only the module is known.
std::optional<CallSite> find_call_site(const wire::CallStack& stack, const KernelName& kernel);

// "solve (heat.cu:42)".
std::string call_site_text(const CallSite& site);

}  // namespace warpwise::reporter
