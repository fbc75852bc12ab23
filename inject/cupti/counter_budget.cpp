#include "inject/cupti/counter_budget.h"

#include <algorithm>

#include "proto/loads.h"

namespace warpwise::inject {
namespace {

constexpr uint64_t kRunShareDivisor = 50;
constexpr uint64_t kReserveNs = 25 * kMillisecond;
constexpr uint64_t kRangeNs = 2 * kMillisecond;  // to open and close one, and its share of reading them
// A start that takes longer than expected cannot be stopped, and would be wasted with nothing left after it.
constexpr uint64_t kLeastAfterStartNs = 40 * kMillisecond;

// Of the fixed part, the first goes to counters alone and the second to samples.
constexpr uint64_t kForCountersNs = 500 * kMillisecond;
constexpr uint64_t kForSamplesNs = 200 * kMillisecond;
constexpr uint64_t kEndSamplingNs = 45 * kMillisecond;

constexpr uint32_t kMaxAttempts = 8;
// A first launch is cold and may have unusual arguments, so a configuration is measured again when it has
// taken this much of the GPU, and then each time that has grown by this factor.
constexpr uint64_t kFirstRepeatGpuNs = 250 * kMillisecond;
constexpr uint64_t kRepeatFactor = 8;
// A configuration that repeats this often before CUPTI's first record of it may well be costly.
constexpr uint64_t kQuickRepeats = 3;
constexpr uint64_t kNextSetShareDivisor = 20;
constexpr uint64_t kUnmeasuredShareDivisor = 20;

uint64_t gpu_ns_so_far(const CounterHistory& history) {
  return std::max(history.gpu_ns.load(), history.measured_ns * history.launches);
}

// A short run can pay for few changes of set. So one waits until the program's loop has shown all of its
// configurations.
bool is_in_steady_loop(const CounterHistory& history) {
  return history.launches_since_new >= kQuickRepeats || history.gpu_ns >= kFirstRepeatGpuNs;
}

}  // namespace

CounterBudget::CounterBudget(uint64_t fixed_ns, uint64_t start_ns, bool pays_for_samples)
    : fixed_ns_(fixed_ns),
      start_ns_(start_ns),
      kept_ns_(pays_for_samples
                   ? std::clamp(fixed_ns, kForCountersNs, kForCountersNs + kForSamplesNs) - kForCountersNs
                   : 0) {}

uint64_t CounterBudget::unspent_ns(uint64_t now_ns) const {
  const uint64_t allowed_ns = fixed_ns_ + (std::max(now_ns, start_ns_) - start_ns_) / kRunShareDivisor;
  return allowed_ns - std::min<uint64_t>(allowed_ns, spent_ns_);
}

uint64_t CounterBudget::left_ns(uint64_t now_ns) const {
  const uint64_t unspent = unspent_ns(now_ns);
  return unspent - std::min(unspent, kReserveNs + kept_ns_);
}

std::optional<uint64_t> CounterBudget::spare_for_sampling_ns(uint64_t now_ns, uint64_t turn_ns) const {
  const uint64_t unspent = unspent_ns(now_ns);
  return unspent < turn_ns ? std::nullopt : std::optional((unspent - turn_ns) / 2);
}

void CounterBudget::began_sampling(uint64_t cost_ns) {
  spend(cost_ns);
  kept_ns_ = kEndSamplingNs;
}

void CounterBudget::ended_sampling(uint64_t cost_ns) {
  spend(cost_ns);
  kept_ns_ = 0;
}

uint64_t CounterBudget::cost_ns(Preparation preparation) const {
  return preparation_ns_.at(static_cast<size_t>(preparation)) + kRangeNs;
}

// Room for each range adds almost a millisecond to the start, and emptying it takes forty. So a short run has
// little, which leaves enough to start again.
uint32_t CounterBudget::room(uint64_t now_ns) const {
  constexpr uint64_t kLeast = 16;
  constexpr uint64_t kMost = 128;
  const uint64_t left = left_ns(now_ns);
  const uint64_t spare_ns =
      left - std::min(left, cost_ns(Preparation::kFirstStart) + cost_ns(Preparation::kRestart));
  return static_cast<uint32_t>(std::clamp(spare_ns / 3 / kMillisecond, kLeast, kMost));
}

void CounterBudget::prepared(Preparation preparation, uint64_t cost_ns, uint64_t now_ns) {
  const uint64_t left = left_ns(now_ns);
  const bool is_first = preparation == Preparation::kFirstStart;
  spend(is_first ? std::min(cost_ns, left - std::min(left, kLeastAfterStartNs)) : cost_ns);
  if (preparation != Preparation::kNone) preparation_ns_.at(static_cast<size_t>(preparation)) = cost_ns;
}

bool CounterBudget::deserves_first(const CounterHistory& history, uint64_t now_ns) const {
  const uint64_t ranges_left = left_ns(now_ns) / kRangeNs;
  if (2 * first_attempts_ < ranges_left) return true;
  if (history.gpu_ns == 0) return history.launches >= kQuickRepeats && first_attempts_ < 2 * ranges_left;
  return history.is_costly && ranges_left > 0;
}

void CounterBudget::choose_costliest(uint64_t now_ns) {
  std::vector<CounterHistory*> newcomers;
  {
    const std::lock_guard lock(newcomers_mutex_);
    newcomers.swap(newcomers_);
  }
  unmeasured_.insert(unmeasured_.end(), newcomers.begin(), newcomers.end());
  std::erase_if(unmeasured_, [](const CounterHistory* history) { return !history->is_unmeasured(); });
  // The times are copied, since they may grow meanwhile.
  std::vector<std::pair<uint64_t, CounterHistory*>> by_cost;
  for (CounterHistory* history : unmeasured_) {
    history->is_costly = false;
    by_cost.emplace_back(history->gpu_ns, history);
  }
  const auto last =
      by_cost.begin() + static_cast<ptrdiff_t>(std::min(by_cost.size(), left_ns(now_ns) / kRangeNs));
  std::ranges::partial_sort(by_cost, last, std::greater());
  // What is not needed for now is kept for a later phase of the program.
  uint64_t rest_ns = unmeasured_ns_;
  for (auto next = by_cost.begin(); next != last && rest_ns > all_traced_ns_ / kUnmeasuredShareDivisor;
       ++next) {
    next->second->is_costly = true;
    rest_ns -= std::min(rest_ns, next->first);
  }
}

bool CounterBudget::has_measured_enough() const {
  return first_attempts_ >= configurations_ ||
         (all_traced_ns_ > 0 && unmeasured_ns_ <= all_traced_ns_ / kUnmeasuredShareDivisor);
}

bool CounterBudget::deserves_next_set(const CounterHistory& history) const {
  if (history.is_complete || !is_in_steady_loop(history) || !has_measured_enough()) return false;
  if (history.is_long && !history.has_samples) return false;
  // Whether it needs another set shows only when the first has been read.
  return history.is_unread || (history.measured_ns >= proto::kLaunchBoundNs &&
                               gpu_ns_so_far(history) >= all_gpu_ns() / kNextSetShareDivisor);
}

bool CounterBudget::wants(const CounterHistory& history, uint64_t now_ns) const {
  if (history.attempts >= kMaxAttempts || now_ns < history.not_before_ns) return false;
  if (history.is_unmeasured()) return deserves_first(history, now_ns);
  return history.gpu_ns >= history.again_at_gpu_ns || deserves_next_set(history);
}

// Threads may race here, and lose a count.
void CounterBudget::launched(CounterHistory& history) {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  if (history.is_complete) return;
  if (history.launches == 0) {
    ++configurations_;
    const std::lock_guard lock(newcomers_mutex_);
    newcomers_.push_back(&history);
  }
  history.launches.store(history.launches + 1, kRelaxed);
  const uint32_t configurations = configurations_;
  history.launches_since_new.store(
      history.configurations_seen == configurations ? history.launches_since_new + 1 : 1, kRelaxed);
  history.configurations_seen.store(configurations, kRelaxed);
  all_projected_ns_.store(all_projected_ns_ + history.measured_ns, kRelaxed);
}

void CounterBudget::ran(CounterHistory& history, uint64_t duration_ns) {
  history.gpu_ns += duration_ns;
  all_traced_ns_ += duration_ns;
  if (!history.is_unmeasured() || history.launches == 0) return;
  unmeasured_ns_ += duration_ns;
  history.unmeasured_ns += duration_ns;
}

void CounterBudget::attempted(CounterHistory& history) {
  if (history.attempts++ == 0) ++first_attempts_;
}

void CounterBudget::counted(CounterHistory& history) {
  history.is_unread = true;
  unmeasured_ns_ -= history.unmeasured_ns.exchange(0);
  history.again_at_gpu_ns = std::max(kFirstRepeatGpuNs, history.gpu_ns * kRepeatFactor);
}

void CounterBudget::read(CounterHistory& history, uint64_t duration_ns, bool is_complete) {
  if (history.measured_ns.exchange(duration_ns) == 0) all_projected_ns_ += duration_ns * history.launches;
  history.not_before_ns = 0;
  if (is_complete) history.is_complete = true;
}

}  // namespace warpwise::inject
