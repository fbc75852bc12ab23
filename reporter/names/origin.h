#pragma once

#include "reporter/model/summary.h"

namespace warpwise::reporter {

// Tells from its name, and from the modules on the stack of its launch (innermost first), whose a kernel is.
Origin origin_of(const KernelName& name, const std::vector<std::string>& modules);

}  // namespace warpwise::reporter
