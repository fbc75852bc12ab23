#pragma once

#include "inject/core/catalog.h"

namespace warpwise::inject {

// Adds the calling thread's stack to the catalog, if it is the first for this kernel and block.
void capture_call_stack(Catalog& catalog, Configuration& configuration);

// Whether a module whose file name starts like this is on the calling thread's stack.
bool is_called_from(std::string_view module_prefix);

std::string program_path();

}  // namespace warpwise::inject
