#include "reporter/account/process_account.h"

namespace warpwise::reporter::account {
namespace {

constexpr size_t kMaxKeptLoops = 64;

bool starts_before(const Event& one, const Event& other) { return one.start_ns < other.start_ns; }

// A loop that runs to the end of a chunk probably goes on in the next, so its last step is left for that.
bool may_go_on(const Loop& loop, size_t work_count) {
  const size_t rest = work_count - loop.starts.back();
  const size_t mean_size = (loop.starts.back() - loop.starts.front()) / (loop.starts.size() - 1);
  return rest <= 2 * mean_size && rest <= work_count / 2;
}

}  // namespace

void ProcessAccount::sort() {
  const auto added = events_.begin() + static_cast<ptrdiff_t>(std::exchange(sorted_, events_.size()));
  if (added == events_.end()) return;
  if (!std::is_sorted(added, events_.end(), starts_before))
    std::stable_sort(added, events_.end(), starts_before);
  std::inplace_merge(std::upper_bound(events_.begin(), added, *added, starts_before), added, events_.end(),
                     starts_before);
}

std::vector<Work> ProcessAccount::work_in(size_t count) {
  std::vector<Work> work;
  work.reserve(count);
  uint64_t graph_call_ns = last_graph_call_ns_;
  for (Event& event : std::span(events_).first(count)) {
    if (event.kind == Event::Kind::kSpan && !event.is_taken) spans().add(event);
    event.is_taken = true;
    if (!event.is_gpu_work()) continue;
    const bool has_call = event.thread != 0;
    const bool is_autotuning = event.is_autotuning;
    Work& added = work.emplace_back(Work{event.start_ns, has_call ? event.call_ns : event.start_ns, event.key,
                                         event.runs_kernels() && !is_autotuning, has_call, !is_autotuning,
                                         is_autotuning});
    if (!has_call || !event.is_in_graph || is_autotuning) continue;
    // Which of a graph's kernels starts first can vary.
    added.key = site_costs()[event.site_cost].first;
    added.may_start_step = event.call_ns > graph_call_ns;
    graph_call_ns = std::max(graph_call_ns, event.call_ns);
  }
  return work;
}

void ProcessAccount::begin_step(const Loop& loop, size_t step, uint32_t device, bool autotunes) {
  if (loop_ && step == 0 && loop.anchor != ongoing_) end_step(true);
  const bool is_new = !loop_;
  if (!is_new) end_step(false);
  if (is_new) {
    if (loops_.size() == kMaxKeptLoops && !loops_.contains(loop.anchor))
      loops_.erase(
          std::ranges::min_element(loops_, {}, [](const auto& kept) { return kept.second.steady_ns(); }));
    loop_device_ = device;
    accountant_.take_step(device);
  }
  if (step == 0) loop_ = loop.anchor;
  // A loop warms up only the first time that it is entered.
  const bool is_warm_up = loops_[loop_.value()].count() == step && step < loop.warm_up;
  stage_ = is_warm_up ? StepTotals::Stage::kWarmUp : StepTotals::Stage::kSteady;
  autotunes_ = autotunes;
  site_costs().enter_step(!is_warm_up && !autotunes);
}

void ProcessAccount::end_step(bool is_last) {
  StepRecord step = accountant_.take_step(loop_device_);
  step.autotunes = autotunes_;
  step.call_ns = step_call_ns_;
  loops_[loop_.value()].add(step, is_last ? StepTotals::Stage::kLast : stage_, site_costs().in_step());
  if (!is_last) return;
  loop_.reset();
  site_costs().enter_step(false);
}

void ProcessAccount::account_for(size_t count, bool is_last) {
  sort();
  const std::vector<Work> work = work_in(count);
  const std::vector<Loop> loops = find_loops(work, spans(), ongoing_);
  const bool goes_on = !is_last && !loops.empty() && may_go_on(loops.back(), work.size());
  const size_t work_count = goes_on ? loops.back().starts.back() : work.size();

  auto loop = loops.begin();
  size_t step = 0;
  size_t at = 0;
  auto event = events_.begin();
  for (const auto end = event + static_cast<ptrdiff_t>(count); event != end; ++event) {
    if (!event->is_gpu_work()) {
      accountant_.add_host_event(*event);
      continue;
    }
    if (at == work_count) break;
    if (loop != loops.end() && at == loop->end) {
      end_step(true);
      ++loop;
      step = 0;
    }
    const bool starts_step = loop != loops.end() && step < loop->starts.size() && at == loop->starts[step];
    accountant_.reach(*event);
    if (starts_step) {
      const size_t step_end = step + 1 < loop->starts.size() ? loop->starts[step + 1] : loop->end;
      begin_step(*loop, step++, event->device,
                 std::ranges::any_of(std::span(work).subspan(at, step_end - at), &Work::is_autotuning));
      step_call_ns_ = work[at].call_ns;
    }
    // The last chunk ended with a whole step, and nothing here continues its loop.
    if (at == 0 && !starts_step && loop_) end_step(true);
    accountant_.add_work(*event);
    if (event->is_in_graph) last_graph_call_ns_ = std::max(last_graph_call_ns_, event->call_ns);
    ++at;
  }
  if (!goes_on && !is_last && loop_) end_step(true);
  ongoing_ = goes_on ? std::optional(loops.back().anchor) : std::nullopt;
  if (at > 0) spans().forget_until(work[at - 1].call_ns);
  events_.erase(events_.begin(), event);
  sorted_ = events_.size();
}

Account ProcessAccount::finish() {
  account_for(events_.size(), true);
  Account account{accountant_.finish()};
  if (loop_) end_step(true);
  account.loops = std::move(loops_);
  account.site_costs = site_costs().take();
  account.range_names = spans().take_names();
  account.late_count = accountant_.late_count();
  return account;
}

Account ProcessAccount::snapshot() const {
  ProcessAccount copy = *this;
  copy.accountant_.unshare_step();
  return copy.finish();
}

}  // namespace warpwise::reporter::account
