#pragma once

#include <cstdint>
#include <string>
#include <tuple>

namespace warpwise::reporter {

// A place in the user's code. Without debug information only its function is known, and without symbols only
// its module.
struct CallSite {
  std::string function;
  std::string file;
  uint32_t line = 0;
  std::string module;
  std::string called;     // the function of CUDA or of a framework that it called
  std::string framework;  // "PyTorch", "CuPy" or "JAX", where that function is one of theirs
  bool is_python = false;

  // Of a torch.profiler trace with no Python frames.
  [[nodiscard]] bool is_operator() const { return module.empty() && file.empty() && !function.empty(); }
  // Equal for the calls of one line.
  [[nodiscard]] auto place() const {
    return file.empty() ? std::tuple(module, function, line) : std::tuple(std::string(), file, line);
  }
};

}  // namespace warpwise::reporter
