#pragma once

#include <functional>
#include <memory>
#include <span>

#include "reporter/account/step_slices.h"
#include "reporter/model/distribution.h"
#include "reporter/model/gpu_time.h"

namespace warpwise::reporter::account {

struct StepRecord : Step {
  // The longest interval of each part, and the site behind it.
  struct Interval {
    uint64_t duration_ns = 0;
    uint32_t site = 0;
  };
  ByTimePart<Interval> longest;
  uint64_t call_ns = 0;  // of its first work
  // What most samples showed in the longest interval of host code.
  wire::HostState host_state = wire::HOST_UNKNOWN;
  uint32_t host_site = 0;
  std::shared_ptr<StepSlices> slices;  // if they are kept

  void add(TimePart part, uint64_t duration_ns, uint32_t site) {
    parts[part] += duration_ns;
    if (duration_ns > longest[part].duration_ns) longest[part] = {duration_ns, site};
  }
};

// Adds up the steps of one loop in bounded memory. A step's time leaves out warpwise's own.
class StepTotals {
 public:
  enum class Stage : uint8_t { kWarmUp, kSteady, kLast };  // the last step has no known end

  void add(const StepRecord& step, Stage stage, std::span<const uint32_t> site_costs);
  // Takes in the steps that followed, in another file.
  void append(const StepTotals& later);

  [[nodiscard]] uint64_t count() const { return totals_.count; }
  // How many of the steps in its own file have that place in SiteCosts.
  [[nodiscard]] uint64_t steps_with(uint32_t site_cost) const {
    return site_cost < steps_by_site_cost_.size() ? steps_by_site_cost_[site_cost] : 0;
  }
  [[nodiscard]] uint64_t steady_ns() const { return totals_.steady.own_ns(); }
  // Empty if no whole step follows the warm-up. `site_of` resolves a site's id.
  [[nodiscard]] std::optional<Steps> steps(
      const std::function<std::optional<CallSite>(uint32_t)>& site_of) const;
  // A step near the median, with its slices. It has none unless those are kept.
  [[nodiscard]] const StepRecord& drawn() const { return drawn_; }

 private:
  void keep_if_typical(const StepRecord& step, uint64_t number);
  void keep_if_slow(const StepRecord& step, uint64_t number);
  void thin_sample();
  void add_call(uint64_t call_ns);

  Steps totals_;
  std::vector<uint64_t> steps_by_site_cost_;
  Distribution times_;
  std::vector<uint64_t> latest_calls_ns_;
  std::vector<Step> sample_;
  uint64_t sample_every_ = 1;
  StepRecord drawn_;
  uint64_t median_so_far_ns_ = 0;
  std::vector<StepRecord> slowest_;  // slowest first
};

}  // namespace warpwise::reporter::account
