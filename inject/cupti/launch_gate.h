#pragma once

#include <atomic>

#include "inject/cupti/sharded_count.h"

namespace warpwise::inject::cupti {

// Keeps other threads' work out of a measurement, and measurements out of stream captures, which the
// profiler's waiting would spoil. It is no lock: every wait has a limit, after which the application goes on.
class LaunchGate {
 public:
  // Around a call that submits work or begins a capture. `thread` is a ShardedCount's.
  void enter(uint32_t thread = 0);
  bool try_enter(uint32_t thread = 0) {
    inside_.add(thread, 1);
    if (!closed_) return true;
    leave(thread);
    return false;
  }
  void leave(uint32_t thread = 0) { inside_.add(thread, -1); }

  // Succeeds if nothing else is being submitted or captured, and then holds others off until `open`.
  bool try_close();
  void open() { closed_ = false; }
  // Holds measurements off, with no regard for other work.
  bool try_hold();

 private:
  std::atomic<bool> closed_{false};
  ShardedCount inside_;
};

}  // namespace warpwise::inject::cupti
