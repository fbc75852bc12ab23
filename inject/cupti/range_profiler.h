#pragma once

#include <array>

#include "inject/cupti/metric_set.h"

namespace warpwise::inject::cupti {

// Holds the counters of one context. Failures throw Unavailable.
class RangeProfiler {
 public:
  RangeProfiler(const Api& api, CUcontext context, uint32_t ordinal);
  ~RangeProfiler();
  RangeProfiler(const RangeProfiler&) = delete;
  RangeProfiler& operator=(const RangeProfiler&) = delete;

  void start(CounterSet counter_set);
  // CUDA 12's profiler makes no range for a launch whose call has begun, so one is pushed around it. That
  // range includes idle time, and is good only for the ratios to active cycles of CounterSet::kOccupancy.
  [[nodiscard]] bool has_auto_ranges() const { return api_.major() >= 13; }
  // Empty unless exactly one kernel ran since `start`.
  std::optional<Measurement> stop();

 private:
  // While CUPTI's profiler is initialised, all of the process's launches are serialised on the host, and 8
  // threads launch five times slower. So it is initialised only while some context holds the counters, where
  // CUPTI allows that.
  class Initialised {
   public:
    explicit Initialised(const Api& api);
    ~Initialised();
    Initialised(const Initialised&) = delete;
    Initialised& operator=(const Initialised&) = delete;

   private:
    static inline std::atomic<int> users_{0};
    const Api& api_;
  };

  struct Reading {
    MetricSet metrics;
    std::vector<uint8_t> data;
  };

  const Api& api_;
  Initialised initialised_;
  std::array<Reading, 2> readings_;  // by CounterSet
  Reading* current_ = nullptr;
  CUpti_RangeProfiler_Object* profiler_ = nullptr;
};

}  // namespace warpwise::inject::cupti
