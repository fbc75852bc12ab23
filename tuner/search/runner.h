#pragma once

#include <chrono>

#include "formats/offered_launch.h"
#include "proto/tuning.pb.h"

namespace warpwise::tuner {

using Clock = std::chrono::steady_clock;
using wire::tuning::Answer;
using wire::tuning::Description;

// What is known of how a launch uses memory. See Order. The defaults claim nothing.
struct MemoryUse {
  std::vector<formats::Extent> outputs;
  bool writes_only_through_arguments = false;
  std::vector<uint64_t> polled_pointers;
  bool may_poll_anywhere = true;
};

// Runs variants of one offered launch. An answer that does not come within `timeout` has the status HUNG.
class Runner {
 public:
  using Duration = std::chrono::nanoseconds;

  virtual ~Runner() = default;
  virtual Answer describe(Duration timeout) = 0;
  // Has the driver compile PTX, or the kernel's own module if that is empty. It first waits as `begin` does.
  virtual Answer assemble(const std::string& ptx, Duration drain_time, Duration timeout) = 0;
  // Waits at most `drain_time` for the GPU, saves its memory, and runs the original.
  virtual Answer begin(Duration drain_time, const MemoryUse& use, Duration timeout) = 0;
  // Runs the variant from the saved state, and compares the result.
  virtual Answer run(const Variant& variant, uint64_t repeats, Duration timeout) = 0;
};

// A trial has faulted or hung, so the process must be ended.
struct ProcessLost {
  std::string why;
};

// The time limit has come.
struct TimeIsUp {};

inline bool loses_process(const Answer& answer) {
  return answer.status() == Answer::FAULTED || answer.status() == Answer::HUNG ||
         answer.status() == Answer::HOST_MEMORY_CHANGED;
}

}  // namespace warpwise::tuner
