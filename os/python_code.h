#pragma once

#include <string_view>

// What a Python function is, going by its file and its qualified name.
namespace warpwise::os {

// The user's own: not of an installed package or the standard library, nor generated.
bool is_users_python(std::string_view file, std::string_view function);
// A package's code that only hands a call on, as a decorator does.
bool is_python_wrapper(std::string_view file, std::string_view function);
// Waits for PyTorch's autograd engine.
bool is_python_backward(std::string_view file, std::string_view function);
// Runs only while a framework traces, compiles or autotunes.
bool is_python_compiler(std::string_view file, std::string_view function);
// Gets the next batch from a data loader, or starts its workers.
bool is_python_loader(std::string_view file, std::string_view function);
// Waits for the GPU, and makes no call of CUDA's to do so.
bool is_python_gpu_wait(std::string_view file, std::string_view function);
// Imports a module.
bool is_python_import(std::string_view file);

}  // namespace warpwise::os
