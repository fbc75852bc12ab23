#pragma once

#include "reporter/model/summary.h"

namespace warpwise::reporter {

// The kernel's own name, with its template arguments if they are short, and else with the one functor among
// them that tells it from its siblings.
std::string short_name(std::string_view demangled);

// "saxpy<<<4096, 32>>>".
std::string launch_text(const Launch& launch);

std::shared_ptr<const KernelName> name_kernel(const std::string& mangled);

}  // namespace warpwise::reporter
