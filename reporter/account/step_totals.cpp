#include "reporter/account/step_totals.h"

#include <algorithm>
#include <bit>

namespace warpwise::reporter::account {
namespace {

constexpr size_t kMaxSampledSteps = 256;
constexpr size_t kSlowestSteps = 3;
constexpr size_t kLateSteps = 5;
// A step is slow if it takes this many times the median, and this much more.
constexpr double kSlowRatio = 1.2;
constexpr uint64_t kLeastExcessNs = 50'000;

uint64_t time_of_step(const Step& step) { return step.parts.own_ns(); }

uint64_t distance_ns(const Step& step, uint64_t time_ns) {
  return std::max(time_of_step(step), time_ns) - std::min(time_of_step(step), time_ns);
}

}  // namespace

void StepTotals::add(const StepRecord& step, Stage stage, std::span<const uint32_t> site_costs) {
  for (const uint32_t place : site_costs) {
    if (place >= steps_by_site_cost_.size()) steps_by_site_cost_.resize(place + 1);
    ++steps_by_site_cost_[place];
  }
  const uint64_t number = ++totals_.count;
  if (number == 1) totals_.first_call_ns = step.call_ns;
  if (totals_.steady_call_ns == 0 && stage != Stage::kWarmUp) totals_.steady_call_ns = step.call_ns;
  add_call(step.call_ns);
  if (stage == Stage::kWarmUp) {
    ++totals_.warm_up;
    totals_.warm_up_ns += time_of_step(step);
    totals_.warm_up_autotunes = totals_.warm_up_autotunes || step.autotunes;
  }
  // The last step lacks the gap before a next one, and so counts only where a profiler has marked no other.
  if (stage == Stage::kWarmUp || (stage == Stage::kLast && number > 1)) return;
  if (step.autotunes) {
    ++totals_.autotuning;
    totals_.autotuning_ns += time_of_step(step);
    return keep_if_slow(step, number);
  }
  totals_.steady += step.parts;
  times_.add(time_of_step(step));
  keep_if_slow(step, number);
  if (step.slices) keep_if_typical(step, number);
  // An even stride would meet only the odd or only the even steps of a loop that alternates.
  const uint64_t scattered = totals_.steady_count++ * 0x9e3779b97f4a7c15 >> 32;
  if (scattered % sample_every_ != 0) return;
  sample_.emplace_back(step).number = number;
  thin_sample();
}

void StepTotals::add_call(uint64_t call_ns) {
  if (latest_calls_ns_.size() == kLateSteps) latest_calls_ns_.erase(latest_calls_ns_.begin());
  latest_calls_ns_.push_back(call_ns);
  totals_.late_call_ns = latest_calls_ns_.front();
  totals_.last_call_ns = call_ns;
}

void StepTotals::keep_if_typical(const StepRecord& step, uint64_t number) {
  // Finding the median takes time in proportion to the steps, so it is done ever more rarely.
  if (totals_.steady_count % (1 + std::bit_floor(totals_.steady_count) / 8) == 0)
    median_so_far_ns_ = times_.median();
  if (drawn_.slices && distance_ns(drawn_, median_so_far_ns_) <= distance_ns(step, median_so_far_ns_)) return;
  (drawn_ = step).number = number;
}

void StepTotals::thin_sample() {
  if (sample_.size() <= kMaxSampledSteps) return;
  // Every other one in order of time keeps the median where it was.
  std::ranges::stable_sort(sample_, {}, time_of_step);
  for (size_t at = 1; 2 * at < sample_.size(); ++at) sample_[at] = sample_[2 * at];
  sample_.resize((sample_.size() + 1) / 2);
  sample_every_ *= 2;
}

void StepTotals::keep_if_slow(const StepRecord& step, uint64_t number) {
  if (slowest_.size() == kSlowestSteps && time_of_step(step) <= time_of_step(slowest_.back())) return;
  slowest_.emplace_back(step).number = number;
  slowest_.back().slices.reset();
  std::ranges::stable_sort(slowest_, std::greater(), time_of_step);
  slowest_.resize(std::min(slowest_.size(), kSlowestSteps));
}

void StepTotals::append(const StepTotals& later) {
  for (const StepRecord& step : later.slowest_) keep_if_slow(step, totals_.count + step.number);
  for (const Step& step : later.sample_) sample_.emplace_back(step).number += totals_.count;
  thin_sample();
  times_.merge(later.times_);
  totals_.count += later.totals_.count;
  if (totals_.steady_call_ns == 0) totals_.steady_call_ns = later.totals_.steady_call_ns;
  for (const uint64_t call_ns : later.latest_calls_ns_) add_call(call_ns);
  totals_.autotuning += later.totals_.autotuning;
  totals_.autotuning_ns += later.totals_.autotuning_ns;
  totals_.steady += later.totals_.steady;
  totals_.steady_count += later.totals_.steady_count;
}

std::optional<Steps> StepTotals::steps(
    const std::function<std::optional<CallSite>(uint32_t)>& site_of) const {
  if (sample_.empty()) return std::nullopt;
  Steps steps = totals_;
  steps.median_ns = times_.median();
  steps.typical = *std::ranges::min_element(
      sample_, {}, [&](const Step& step) { return distance_ns(step, steps.median_ns); });
  std::vector<uint64_t> host_code_ns;
  host_code_ns.reserve(sample_.size());
  for (const Step& step : sample_) host_code_ns.push_back(step.parts[TimePart::kHostCode]);
  std::ranges::sort(host_code_ns);
  steps.least_host_code_ns = host_code_ns[host_code_ns.size() / 10];
  for (const StepRecord& step : slowest_) {
    if (static_cast<double>(time_of_step(step)) < kSlowRatio * static_cast<double>(steps.median_ns) ||
        time_of_step(step) < steps.median_ns + kLeastExcessNs)
      break;
    SlowStep& slow = steps.slowest.emplace_back(SlowStep{step});
    for (const TimePart part : kTimeParts) {
      const uint64_t excess_ns = step.parts[part] - std::min(step.parts[part], steps.typical.parts[part]);
      if (part != TimePart::kProfiler && excess_ns > slow.excess_ns)
        std::tie(slow.excess, slow.excess_ns) = std::pair(part, excess_ns);
    }
    // Many short intervals have no one line to blame.
    const StepRecord::Interval& longest = step.longest[slow.excess];
    if (longest.duration_ns < slow.excess_ns / 4 && !step.autotunes) continue;
    slow.site = site_of(longest.site);
    if (slow.excess == TimePart::kHostCode)
      std::tie(slow.host_state, slow.host_site) = std::pair(step.host_state, site_of(step.host_site));
  }
  return steps;
}

}  // namespace warpwise::reporter::account
