#include "inject/cupti/counter_budget.h"

#include <algorithm>

namespace warpwise::inject {
namespace {

constexpr uint32_t kMaxAttempts = 5;
// A first launch is cold and may have unusual arguments, so a configuration is measured again when it has
// taken this much of the GPU, and then each time that has grown by this factor.
constexpr uint64_t kFirstRepeatGpuNs = 250'000'000;
constexpr uint64_t kRepeatFactor = 8;

constexpr uint64_t kCostlyGpuNs = 5'000'000;
constexpr uint64_t kCostlyShareDivisor = 100;

}  // namespace

bool CounterBudget::is_costly(const CounterHistory& history) const {
  const uint64_t gpu_ns = history.gpu_ns;
  return gpu_ns >= kCostlyGpuNs && gpu_ns >= all_gpu_ns_ / kCostlyShareDivisor;
}

CounterSet CounterBudget::counter_set_for(const CounterHistory& history, bool is_of_framework) const {
  return !is_of_framework || is_costly(history) ? CounterSet::kThroughputs : CounterSet::kOccupancy;
}

bool CounterBudget::wants(const CounterHistory& history) const {
  const uint64_t gpu_ns = history.gpu_ns;
  const bool is_due = gpu_ns >= history.again_at_gpu_ns || (history.lacks_throughputs && is_costly(history));
  if (!is_due || history.attempts >= kMaxAttempts) return false;
  const uint64_t spent_ns = spent_ns_;
  if (spent_ns >= budget_ns_) return false;
  if (spent_ns < budget_ns_ / 2) return true;
  // No more configurations can have this share of the GPU's time than there are measurements left.
  const uint64_t left = (budget_ns_ - spent_ns) / last_cost_ns_ + 1;
  return gpu_ns > 0 && gpu_ns >= all_gpu_ns_ / left;
}

void CounterBudget::ran(CounterHistory& history, uint64_t duration_ns) {
  history.gpu_ns += duration_ns;
  all_gpu_ns_ += duration_ns;
}

void CounterBudget::attempted(CounterHistory& history, uint64_t cost_ns, bool measured,
                              CounterSet counter_set) {
  spent_ns_ += cost_ns;
  ++history.attempts;
  if (!measured) return;

  history.lacks_throughputs = counter_set == CounterSet::kOccupancy;
  last_cost_ns_ = std::max<uint64_t>(cost_ns, 1);
  history.again_at_gpu_ns = std::max(kFirstRepeatGpuNs, history.gpu_ns * kRepeatFactor);
}

}  // namespace warpwise::inject
