#pragma once

#include <random>

#include "inject/platform/clock.h"
#include "inject/platform/thread_state.h"
#include "proto/tables.h"

// One look at a thread, and when such looks are taken.
namespace warpwise::inject {

struct ThreadSample {
  wire::HostState state = wire::HOST_UNKNOWN;
  uint32_t site = 0;
  uint32_t gil_holder = 0;
  uint64_t time_ns = 0;  // 0 if it is of the moment at which it was asked for
};

// Wakes the sampler at random times, since at fixed ones it could fall in step with the program's loop.
class SampleClock {
 public:
  void sleep(uint64_t period_ns) {
    const uint64_t pause_ns = period_ns / 2 + random_() % period_ns;
    period_us_ = static_cast<uint32_t>(period_ns / kMicrosecond);
    due_ns_ = now_ns() + pause_ns;
    std::this_thread::sleep_for(std::chrono::nanoseconds(pause_ns));
    // A sampler that had to wait for a core gets it when the program blocks, and so would see too little
    // running.
    is_late_ = ns_since(due_ns_) > kMillisecond;
  }

  // A row of one sample, which `take` gives unless this wake-up was late.
  template <typename Take>
  [[nodiscard]] proto::HostSample row_of(uint32_t thread, Take take) const {
    const uint64_t asked_ns = is_late_ ? due_ns_ : now_ns();
    const auto [state, site, gil_holder, time_ns] = is_late_ ? ThreadSample() : take();
    return {std::max(asked_ns, time_ns), 0, thread, 1, period_us_, state, site, gil_holder};
  }

 private:
  std::minstd_rand random_{thread_id()};
  uint64_t due_ns_ = 0;
  uint32_t period_us_ = 0;
  bool is_late_ = false;
};

// Adds the sample to the row if they agree, and returns whether they did.
inline bool join(proto::HostSample& row, const proto::HostSample& sample) {
  const auto what = [](const proto::HostSample& one) {
    return std::tie(one.thread, one.period_us, one.state, one.site, one.gil_holder);
  };
  // A reader spreads a row's samples evenly, which would move them across a long pause in sampling.
  const bool follows =
      sample.start_ns - (row.start_ns + row.duration_ns) < 3 * kMicrosecond * sample.period_us;
  if (!follows || what(row) != what(sample)) return false;
  row.duration_ns = sample.start_ns - row.start_ns;
  ++row.count;
  return true;
}

}  // namespace warpwise::inject
