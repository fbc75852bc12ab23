#pragma once

#include "inject/host/instruction_probe.h"
#include "inject/host/thread_sample.h"
#include "inject/host/thread_wait.h"
#include "inject/platform/id_cache.h"
#include "inject/stacks/calling_threads.h"

namespace warpwise::inject {

// Finds, from another thread, whether a thread of a program with no Python runs, and at which instruction.
class NativeSampler {
 public:
  // For the thread that makes it, which leaves the application's descriptors.
  NativeSampler(Catalog& catalog, bool may_signal);

  [[nodiscard]] bool can_sample() const { return sees_waits_ || may_signal_; }
  ThreadSample sample(const SharedThread& thread);

 private:
  struct Watched {
    ThreadWaitFile wait;
    PerfProbe probe;
  };

  uint32_t site_at(uintptr_t address);

  Catalog& catalog_;
  bool may_signal_;
  bool sees_waits_ = leave_shared_descriptors();
  std::vector<Watched> watched_{calling_threads().size()};
  IdCache sites_;
};

}  // namespace warpwise::inject
