#pragma once

#include <memory>

#include "inject/stacks/calling_threads.h"
#include "inject/stacks/python_paths.h"

// PyTorch runs a backward pass on threads of its own, while the Python thread that called backward() waits.
namespace warpwise::inject {

// What one of those threads knows of the thread that it works for.
class BackwardCaller {
 public:
  // At each of its CUDA calls. The caller is then unknown unless exactly one thread is in backward().
  void update(PythonPaths& paths);
  // Null, empty and 0 for an unknown caller.
  [[nodiscard]] const SharedThread* thread() const { return caller_; }
  [[nodiscard]] const PythonPath& path() const { return path_; }
  [[nodiscard]] uint32_t range() const { return caller_ == nullptr ? 0 : caller_->range.load(); }

 private:
  [[nodiscard]] bool is_where_it_was() const;
  // Empty unless the thread is in backward(), where its frames stand still.
  PythonPath path_in_backward(PythonPaths& paths, const SharedThread& thread);

  const SharedThread* caller_ = nullptr;
  PythonPath path_;
  uint64_t caller_calls_ = 0;
  int pass_ = -1;
  std::unique_ptr<BufferedMemory> memory_;
};

}  // namespace warpwise::inject
