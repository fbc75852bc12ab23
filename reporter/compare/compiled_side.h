#pragma once

#include "binary/kernel_builds.h"

namespace warpwise::reporter::compare {

// Whether it is a binary, or the JSON of `inspect`. It must be a file that can be read again.
bool holds_compiled_code(const std::string& path);

// The kernels of all these files. Throws InputError, also for a file with no machine code.
binary::KernelBuilds read_builds(const std::vector<std::string>& paths);

}  // namespace warpwise::reporter::compare
