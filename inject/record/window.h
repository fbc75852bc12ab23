#pragma once

#include <atomic>

#include "inject/record/settings.h"

namespace warpwise::inject {

// When launches are recorded: between two times, and on request only between cudaProfilerStart and Stop.
class Window {
 public:
  explicit Window(const Settings& settings);

  [[nodiscard]] bool is_open(uint64_t time_ns) const {
    return time_ns >= from_ns_ && !has_ended(time_ns) && in_capture_range_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] bool has_ended(uint64_t time_ns) const { return time_ns >= until_ns_; }
  void profiler_started(bool started);
  // After a capture range, while its last records are waited for.
  void await_records(bool awaits) { awaits_records_ = awaits; }
  // For a record whose call is no longer known.
  [[nodiscard]] bool takes_record(uint64_t time_ns) const { return awaits_records_ || is_open(time_ns); }

 private:
  uint64_t from_ns_;
  uint64_t until_ns_;
  bool follows_profiler_;
  std::atomic<bool> in_capture_range_;
  std::atomic<bool> awaits_records_{false};
};

}  // namespace warpwise::inject
