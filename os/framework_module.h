#pragma once

#include <string_view>

namespace warpwise::os {

// Whether a module in a call stack is the system's, CUDA's or a framework's. The frames of such a module
// stay unresolved in a trace, and are never the user's call site.
bool is_framework_module(std::string_view path);

// Whether it is CUDA's driver, its runtime or CUPTI.
bool is_cuda_module(std::string_view path);

// Whether it is the C or the C++ library, in which every thread begins.
bool is_runtime_module(std::string_view path);

// Whether a kernel's source file is the toolkit's, the system's or an installed package's.
bool is_library_source(std::string_view path);

std::string_view file_name(std::string_view path);

}  // namespace warpwise::os
