#pragma once

#include <vector>

#include "inject/core/definitions.h"
#include "inject/cupti/api.h"
#include "inject/cupti/counter_budget.h"

namespace warpwise::inject::cupti {

// The most metrics that a chip can read in a single pass, so that a kernel never runs twice. Needs no GPU.
class MetricSet {
 public:
  // Throws Unavailable.
  MetricSet(const Api& api, const char* chip, CounterSet counter_set = CounterSet::kThroughputs);
  ~MetricSet() { release(); }
  MetricSet(const MetricSet&) = delete;
  MetricSet& operator=(const MetricSet&) = delete;

  std::vector<const char*>& names() { return names_; }
  [[nodiscard]] const std::vector<uint8_t>& image() const { return image_; }
  // Of the first range in `counter_data`. Empty if the values make no sense.
  std::optional<Measurement> evaluate(const std::vector<uint8_t>& counter_data);

 private:
  bool configure(const char* chip, size_t count);
  void release();

  const Api& api_;
  CUpti_Profiler_Host_Object* host_ = nullptr;
  std::vector<const char*> names_;
  std::vector<uint8_t> image_;
};

}  // namespace warpwise::inject::cupti
