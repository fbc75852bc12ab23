#pragma once

#include "inject/record/event_queue.h"

namespace warpwise::inject {

// Where the recording goes. Only the library's own threads write, one at a time, so an output may block.
class Output {
 public:
  struct State {
    bool light = false;
    bool last = false;
    bool may_go_on = true;  // after the last, if an exec fails
    bool is_flush = false;  // With this, all that has been recorded so far is written.
  };

  virtual ~Output() = default;
  virtual void write(const PendingEvents& pending, State state) = 0;
  // Closes the descriptors in a forked child, where little else is safe.
  virtual void abandon() noexcept = 0;
};

}  // namespace warpwise::inject
