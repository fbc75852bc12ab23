#pragma once

#include <memory>

#include "inject/cupti/initialised_profiler.h"
#include "inject/cupti/metric_set.h"

namespace warpwise::inject::cupti {

// Holds the counters of one context. Starting them takes up to a quarter of a second and a range only a
// millisecond, so it stays started over many ranges, whose results come together when it stops. A launch
// never blocks in it. But each of these calls, the destructor too, waits for all of the context's work and
// blocks all launches meanwhile, so the GPU must be idle. Failures throw Unavailable.
class RangeProfiler {
 public:
  // What ran in one range.
  struct Contents {
    Configuration* configuration = nullptr;  // null unless it was all of one configuration
    uint32_t launches = 0;
    bool has_driver_work = false;  // which only the occupancy is not affected by
  };
  struct Result {
    Contents contents;
    std::optional<Measurement> measurement;
  };

  RangeProfiler(const Api& api, CUcontext context, uint32_t ordinal);
  // Does what takes long only the first time. It needs no context, and leaves the counters free.
  static void warm_up(const Api& api);

  // Sets are numbered from 0.
  [[nodiscard]] uint32_t sets() const { return static_cast<uint32_t>(sets_.size()); }
  [[nodiscard]] uint32_t current_set() const { return current_set_; }
  // Otherwise a change takes about as long as the first start.
  [[nodiscard]] bool changes_set_in_place() const { return changes_set_in_place_; }
  // It keeps them between a stop and the next start.
  [[nodiscard]] bool has_counters() const { return enabled_ != nullptr; }
  [[nodiscard]] bool is_started() const { return is_started_; }
  [[nodiscard]] bool is_full() const { return ranges_.size() == room_; }

  // `room` is the number of ranges before it must stop. Only a new CUPTI object takes another.
  void start(uint32_t counter_set, uint32_t room);
  void open_range();
  void close_range(Contents contents);
  std::vector<Result> stop();

 private:
  // CUPTI's object for one context. It keeps the metrics for which its data was first sized, and the address
  // of the first configuration image that it was given. So a change of set overwrites that image.
  class Enabled {
   public:
    Enabled(const Api& api, CUcontext context);
    ~Enabled();
    Enabled(const Enabled&) = delete;
    Enabled& operator=(const Enabled&) = delete;

    CUpti_RangeProfiler_Object* object = nullptr;

   private:
    const Api& api_;
  };

  void enable(uint32_t room);

  const Api& api_;
  CUcontext context_;
  InitialisedProfiler initialised_;
  std::deque<MetricSet> sets_;
  std::vector<uint8_t> image_;
  std::vector<uint8_t> data_;
  std::unique_ptr<Enabled> enabled_;
  std::vector<Contents> ranges_;
  uint32_t current_set_ = 0;
  uint32_t room_ = 0;
  bool is_started_ = false;
  bool changes_set_in_place_;
  bool has_changed_in_place_ = false;
};

}  // namespace warpwise::inject::cupti
