// How Counters lends the hardware to its KernelSampler, and gets it back.

#include "inject/cupti/counters.h"

namespace warpwise::inject::cupti {
namespace {

// A program with more has a model, whose first timings are those of a library's autotuner.
constexpr uint32_t kMostConfigurationsOfBenchmark = 16;
// For so long the end of a turn waits for a moment at which the GPU is idle anyway.
constexpr uint64_t kPatienceNs = 2 * kSecond;

}  // namespace

bool Counters::wants_samples(const Submission& work) {
  // When another process gives the hardware back, the counters are to try first.
  if (work.context == nullptr || has_captures() || work.call_ns < taken_until_ns_ + kRetryNs) return false;
  SamplingTurns& turns = sampler_.turns();
  // A graph is made to be launched often, and CUPTI must see its first launch.
  const bool is_steady =
      work.configuration == nullptr ||
      turns.begins_at(work.configuration->counters, work.configuration->kernel->id, budget_.configurations());
  if (!is_steady || !timers_.is_timing(work.call_ns)) return is_steady;
  has_passed_over_samples_ = true;
  turns.postpone(work.call_ns);
  return false;
}

// A benchmark warms its kernel up, which the counters take, and then times all the other launches. The
// first launch of a turn takes up to 0.4 ms longer, which would mislead one that starts with a token launch
// and then compares short ones.
bool Counters::wants_samples_before_timing(uint64_t at_ns) const {
  return (has_passed_over_samples_ && !expects_timed_launch_) ||
         (sampler_.turns().is_due(at_ns) && has_counted_full_grid_ && !has_passed_over_timed_ &&
          recording_.catalog.configuration_count() <= kMostConfigurationsOfBenchmark);
}

// The budget of a short run cannot pay for going there and back, and samples tell more of a new kernel.
bool Counters::ends_sampling_for(const Configuration& configuration, uint64_t at_ns) {
  const uint64_t left_ns = budget_.left_ns(at_ns);
  const uint64_t restart_ns = budget_.cost_ns(Preparation::kRestart);
  const bool has_samples = configuration.counters.has_samples || configuration.kernel == sampled_kernel_;
  if (left_ns >= restart_ns + (has_samples ? 0 : CounterBudget::kSamplingNs) && !timers_.is_timing(at_ns))
    return true;
  if (configuration.counters.is_unmeasured() && !has_noted_sampling_ && !has_noted_sampling_.exchange(true))
    recording_.catalog.note(
        wire::Note::NO_COUNTERS,
        "the time for measuring went to samples inside kernels (--counter-budget gives more)");
  return false;
}

// The wait for a long kernel may use the time that is kept for sampling, since no turn can begin without it.
uint64_t Counters::wait_limit_for_repeat_ns() const {
  const uint64_t at_ns = now_ns();
  const uint64_t spare_ns =
      sampler_.turns().is_due(at_ns) ? budget_.spare_for_sampling_ns(at_ns).value_or(0) : 0;
  return std::clamp(spare_ns, wait_limit_ns(), kLongestWaitNs);
}

void Counters::begin_sampling(CUcontext context, const Configuration* configuration) {
  if (sampler_.context() != nullptr || !sampler_.is_on()) return;
  has_passed_over_samples_ = false;
  sampler_.turns().postpone(now_ns());
  const Device* device = recording_.handles.device(context);
  if (device != nullptr && device->under_mps) turn_off(kUnderMps);
  Holding& own = holdings_[context];
  if (!on_ || device == nullptr || own.has_failed) return;
  const bool has_counters = own.profiler && own.profiler->has_counters();
  const uint64_t turn_ns = has_counters ? CounterBudget::kSamplingNs : CounterBudget::kCheckedSamplingNs;
  if (!fits_window(turn_ns)) return sampler_.note_none(kWindowTooShort);
  const std::optional<uint64_t> spare_ns = budget_.spare_for_sampling_ns(now_ns(), turn_ns);
  if (!spare_ns)
    return sampler_.note_none("the time for measuring went to counters (--counter-budget gives more)");
  if (!take_lock(context, *device)) return;
  const uint64_t limit_ns = std::clamp(*spare_ns, kGlanceNs, kLongestWaitNs);
  bool has_memory = false;
  bool is_free = when_idle(context, limit_ns, [&](Holding&) { has_memory = sampler_.has_memory(); });
  if (!is_free) sampler_.note_none("the GPU did not finish its earlier work in time for sampling");
  // A range that starts during sampling, in any context, can hang the process. This context's counters go
  // last, which leaves another tool the least time to take them.
  is_free = is_free && has_memory;
  for (const auto& [other, holding] : holdings_)
    is_free = is_free && (other == context || !holding.profiler || give_back(other, limit_ns));
  if (is_free && (!own.profiler || give_back(context, limit_ns)) && take_lock(context, *device)) {
    when_idle(context, limit_ns, [&](Holding&) {
      const uint64_t start_ns = now_ns();
      sampler_.start({context, device->ordinal, has_counters}, budget_.all_gpu_ns());
      // The last samples must be read before the exit handlers that CUPTI has just registered.
      register_exit_handler_();
      budget_.began_sampling(ns_since(start_ns));
    });
    has_started_ = true;
    last_range_ns_ = 0;
    sampled_kernel_ =
        configuration != nullptr && configuration->counters.is_complete ? configuration->kernel : nullptr;
  }
  if (!own.profiler && sampler_.context() == nullptr) own.lock.reset();
}

// Returns whether none goes on afterwards.
bool Counters::end_sampling(uint64_t wait_limit_ns) {
  CUcontext context = sampler_.context();
  if (context == nullptr) return true;
  when_idle(context, wait_limit_ns, [&](Holding& holding) {
    const uint64_t start_ns = now_ns();
    if (sampler_.stop()) {
      holding.lock.reset();
    } else {
      turn_off("CUPTI failed to stop sampling, and keeps the GPU's counters");
    }
    budget_.ended_sampling(ns_since(start_ns));
  });
  return sampler_.context() == nullptr;
}

void Counters::tend_sampling() {
  if (sampler_.context() == nullptr && sampler_.has_sampled())
    budget_.keep_for_sampling(sampler_.needs_turn());
  const bool can_come_back =
      budget_.left_ns(now_ns()) >= budget_.cost_ns(Preparation::kRestart) + CounterBudget::kSamplingNs;
  const std::optional<uint64_t> overdue_ns = sampler_.overdue_ns(can_come_back, has_many_threads_);
  if (!overdue_ns || has_captures() || timers_.is_timing(now_ns())) return;
  with_gate_closed([&] {
    if (!timers_.is_timing(now_ns())) end_sampling(*overdue_ns >= kPatienceNs ? wait_limit_ns() : kGlanceNs);
  });
}

void Counters::before_graph(CUcontext context) {
  sampler_.turns().expect_graph();
  const uint64_t start_ns = now_ns();
  if (!sampler_.turns().is_due(start_ns) || context == nullptr || has_captures() ||
      timers_.is_timing(start_ns) || !recording_.window.is_open(start_ns))
    return;
  with_gate_closed([&] { begin_sampling(context, nullptr); });
  recording_.record_hold(start_ns);
}

}  // namespace warpwise::inject::cupti
