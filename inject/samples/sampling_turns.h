#pragma once

#include <atomic>

#include "inject/platform/clock.h"
#include "inject/record/definitions.h"

namespace warpwise::inject {

// Decides when to sample inside kernels. The hardware either counts or samples, and each change holds the
// program. So a turn of sampling begins once the counters have what they want of the program's loop.
class SamplingTurns {
 public:
  static constexpr uint64_t kLongLaunchNs = 5 * kMillisecond;

  [[nodiscard]] bool is_due(uint64_t now_ns) const {
    return now_ns >= next_ns_.load(std::memory_order_relaxed);
  }
  // While a turn is due, for a launch that the counters do not want. Returns whether it is to begin now.
  bool begins_at(CounterHistory& history, uint32_t kernel, uint32_t configurations);
  // The counters have taken a launch.
  void counted(CounterHistory& history);

  // The GPU was busy, or the budget too small.
  void postpone(uint64_t now_ns);
  void began(uint64_t now_ns);
  [[nodiscard]] uint64_t age_ns(uint64_t now_ns) const { return now_ns - std::min(now_ns, began_ns_.load()); }
  [[nodiscard]] bool is_over(uint64_t now_ns, bool may_end_early) const;
  void ended(uint64_t now_ns, bool has_enough);
  // The program makes a graph, whose first launch a turn should see.
  void expect_graph() { move_next_to(0); }
  // Between turns, a costly kernel has appeared that has too few samples.
  void hurry() { move_next_to(earliest_ns_); }
  // Returns how often that has happened.
  uint32_t overflowed() { return ++overflows_; }
  void end_all() { next_ns_ = kNever; }
  // An SM is to give a sample every 2 to the power of this many cycles.
  [[nodiscard]] uint32_t period(uint64_t gpu_ns_so_far) const;

 private:
  static constexpr uint64_t kNever = UINT64_MAX;

  // It does nothing during a turn, or once all have ended.
  void move_next_to(uint64_t at_ns);

  std::atomic<uint64_t> next_ns_{0};
  std::atomic<uint64_t> earliest_ns_{0};  // for a turn that is hurried
  std::atomic<uint64_t> began_ns_{0};
  std::atomic<uint32_t> turns_{0};
  std::atomic<uint32_t> delays_{0};
  std::atomic<uint32_t> overflows_{0};
  std::atomic<uint32_t> ranges_{1};
  std::atomic<uint32_t> newest_kernel_{0};
  std::atomic<uint64_t> steady_ns_{0};  // of repeated launches since the counters last took one
};

}  // namespace warpwise::inject
