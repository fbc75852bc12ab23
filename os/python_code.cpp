#include "os/python_code.h"

#include <algorithm>
#include <span>

namespace warpwise::os {
namespace {

struct KnownFunction {
  std::string_view file_end;
  std::string_view name;  // empty for every function of the file
};

// CPython 3.10 has no qualified names.
std::string_view bare_name(std::string_view function) { return function.substr(function.rfind('.') + 1); }

bool is_among(std::span<const KnownFunction> known, std::string_view file, std::string_view function) {
  return std::ranges::any_of(known, [&](const KnownFunction& one) {
    // torch.profiler gives paths from the folder of packages.
    return (file.ends_with(one.file_end) || file == one.file_end.substr(1)) &&
           (one.name.empty() || one.name == bare_name(function));
  });
}

// Inductor writes its code to CACHE/xy/cxy....py, where xy.... is a hash of 51 letters and digits.
bool is_made_by_inductor(std::string_view file) {
  constexpr size_t kNameBytes = 1 + 51 + std::string_view(".py").size();
  constexpr size_t kFolderBytes = std::string_view("/xy/").size();
  if (file.size() < kFolderBytes + kNameBytes || file.rfind('/') != file.size() - kNameBytes - 1)
    return false;
  const std::string_view end = file.substr(file.size() - kNameBytes - kFolderBytes);
  return end[0] == '/' && end[kFolderBytes] == 'c' && end.substr(1, 2) == end.substr(kFolderBytes + 1, 2);
}

}  // namespace

bool is_users_python(std::string_view file, std::string_view function) {
  if (file.starts_with('<')) {
    // "<string>" is `python -c`, but also the functions that dataclasses and the like make.
    return file.starts_with("<stdin") || file.starts_with("<ipython-input") ||
           file.starts_with("<python-input") || (file == "<string>" && function == "<module>");
  }
  constexpr std::string_view kFolders[] = {"/site-packages/", "/dist-packages/", "/lib/python3.",
                                           "/lib64/python3.", "/torchinductor_", "/.triton/"};
  return (file.ends_with(".py") || file.starts_with('/')) && !is_made_by_inductor(file) &&
         std::ranges::none_of(kFolders,
                              [&](auto folder) { return file.find(folder) != std::string_view::npos; });
}

bool is_python_wrapper(std::string_view file, std::string_view function) {
  const std::string_view name = bare_name(function);
  // CPython 3.13 and later put a frame around a constructor, whose file is "__init__".
  return function.find("<locals>") != std::string_view::npos || name.ends_with("_call_impl") ||
         name.starts_with("wrap") || name.starts_with("decorate") || file.starts_with('<') ||
         file == "__init__";
}

bool is_python_backward(std::string_view file, std::string_view function) {
  const std::string_view name = bare_name(function);
  return file.find("/torch/autograd/") != std::string_view::npos &&
         (name == "_engine_run_backward" || name == "backward" || name == "grad");
}

bool is_python_compiler(std::string_view file, std::string_view function) {
  constexpr KnownFunction kKnown[] = {
      {"/torch/_dynamo/convert_frame.py", "__call__"},
      {"/torch/_inductor/compile_fx.py", "compile_fx"},
      {"/torch/_inductor/compile_fx.py", "compile_fx_inner"},
      {"/torch/_inductor/runtime/triton_heuristics.py", "precompile"},
      {"/torch/_inductor/runtime/triton_heuristics.py", "autotune_to_one_config"},
      {"/torch/_inductor/runtime/triton_heuristics.py", "coordinate_descent_tuning"},
      {"/triton/compiler/compiler.py", "compile"},
      {"/triton/runtime/autotuner.py", "_bench"},
      {"/triton/runtime/build.py", ""},
      {"/jax/_src/compiler.py", ""},
      {"/jax/_src/interpreters/mlir.py", "lower_jaxpr_to_module"},
      {"/jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr"},
      {"/jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr_dynamic"},
      {"/jax/_src/interpreters/pxla.py", "lower_sharding_computation"},
      {"/numba/core/dispatcher.py", "compile"},
      {"/numba/cuda/dispatcher.py", "compile"},
      {"/cupy/cuda/compiler.py", ""}};
  return is_among(kKnown, file, function);
}

bool is_python_loader(std::string_view file, std::string_view function) {
  constexpr KnownFunction kKnown[] = {{"/torch/utils/data/dataloader.py", "__next__"},
                                      {"/torch/utils/data/dataloader.py", "__iter__"}};
  return is_among(kKnown, file, function);
}

bool is_python_gpu_wait(std::string_view file, std::string_view function) {
  constexpr KnownFunction kKnown[] = {{"/jax/_src/array.py", "_value"},
                                      {"/jax/_src/api.py", "block_until_ready"}};
  return is_among(kKnown, file, function);
}

bool is_python_import(std::string_view file) { return file == "<frozen importlib._bootstrap>"; }

}  // namespace warpwise::os
