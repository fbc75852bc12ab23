#pragma once

#include "inject/host/interpreter.h"
#include "inject/host/thread_sample.h"
#include "inject/host/thread_wait.h"
#include "inject/stacks/calling_threads.h"
#include "inject/stacks/python_paths.h"

namespace warpwise::inject {

// The outer frames that two readings of a running thread have in common, innermost first. The others came or
// went in between, and either reading may have mixed them up.
std::span<const PythonFrame> standing_frames(std::span<const PythonFrame> first,
                                             std::span<const PythonFrame> second);

// Finds what a Python thread is doing, from another thread. It stops none, and takes no GIL.
class PythonSampler {
 public:
  // For the thread that makes it, which leaves the application's descriptors.
  explicit PythonSampler(Catalog& catalog);

  ThreadSample sample(const SharedThread& thread);

 private:
  struct Reading {
    PythonPath path;
    bool is_torn = false;
  };
  struct Watched {
    ThreadWaitFile wait;
    Reading reading;
  };

  void read_path(uintptr_t state, Reading& reading);
  ThreadSample sample_of(const SharedThread& thread, const PythonPath& callers_path);
  uint32_t site_of(std::span<const PythonPath::Line> lines);

  Catalog& catalog_;
  bool sees_waits_ = leave_shared_descriptors();
  Interpreter interpreter_{process_python()};
  PythonPaths paths_;
  BufferedMemory memory_;
  std::array<std::vector<PythonFrame>, 2> frames_;
  std::unordered_map<const SharedThread*, Watched> watched_;
  Reading holder_;
};

}  // namespace warpwise::inject
