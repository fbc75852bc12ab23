#include "inject/cupti/counters.h"

#include <unistd.h>

#include <bit>

#include "inject/memory/nvml.h"
#include "inject/platform/driver.h"
#include "os/process.h"
#include "proto/loads.h"

namespace warpwise::inject::cupti {
namespace {

constexpr uint64_t kShortestHoldNs = 20 * kMicrosecond;  // that is recorded
constexpr uint64_t kLongestFreeWaitNs = 30 * kSecond;
// By then the budget has grown by what it costs to undo these.
constexpr uint64_t kReadAfterNs = 2 * kSecond;
constexpr uint64_t kGiveBackAfterNs = 10 * kSecond;
constexpr uint64_t kGiveBackWithThreadsAfterNs = 500 * kMillisecond;
// An autotuner warms a candidate up before it times it. After this many launches with no such warm-up, the
// program is taken to time all of its work, and a hold is the only way to measure any.
constexpr uint64_t kTimedLaunches = 10;
constexpr uint32_t kMaxUnusedRanges = 8;

constexpr const char* kBudgetSpent =
    "the time for measuring went to other kernels (--counter-budget gives more)";

uint64_t process_start_ns() {
  const uint64_t age_ns = os::status_of(getpid()).value_or(os::ProcessStatus()).age_ns;
  return now_ns() - age_ns;
}

// The set that is being read will do, unless the configuration has had it and lacks another.
uint32_t set_for(const CounterHistory& history, const RangeProfiler* profiler) {
  const uint32_t sets = history.sets;
  const auto first_missing = static_cast<uint32_t>(std::countr_one(sets));
  if (profiler == nullptr) return history.is_complete ? 0 : first_missing;
  const bool is_due_again = history.gpu_ns >= history.again_at_gpu_ns;
  const bool has_had_current = (sets >> profiler->current_set() & 1) != 0;
  return has_had_current && !history.is_complete && !is_due_again ? first_missing : profiler->current_set();
}

Preparation change_of_set(const RangeProfiler& profiler) {
  return profiler.changes_set_in_place() ? Preparation::kResume : Preparation::kRestart;
}

// The driver then clears hundreds of megabytes of local memory, inside the launch call.
bool may_grow_stacks(const Configuration& configuration) {
  constexpr uint32_t kDefaultStackBytes = 1024;
  return configuration.counters.launches <= 1 && configuration.kernel->local_bytes > kDefaultStackBytes;
}

// Whether DRAM is busy for so short a time that a later launch may find the same data in L2.
bool may_show_cold_cache(const Measurement& measurement) {
  constexpr uint64_t kTimeToFillL2Ns = 100'000;
  return measurement.dram_throughput >= proto::kBusyLoad && measurement.duration_ns < kTimeToFillL2Ns;
}

bool has_too_few_blocks(const Configuration& configuration) {
  return configuration.has_grid &&
         proto::are_too_few_blocks(configuration.shape.grid.volume(), configuration.device->sms);
}

// Whether a report needs no later set to say what limits the kernel.
bool decides_bottleneck(const Measurement& measurement, const Configuration& configuration) {
  return proto::busy_unit(measurement) || has_too_few_blocks(configuration);
}

}  // namespace

// Each failed attempt doubles the pause, since the GPU may stay busy for long.
void Counters::postpone(CounterHistory& history) {
  history.not_before_ns = now_ns() + (kRetryNs << history.attempts);
}

Counters::Counters(const Api& api, Recording& recording, void (*register_exit_handler)())
    : api_(api),
      recording_(recording),
      register_exit_handler_(register_exit_handler),
      budget_(recording.settings.counter_budget_ns, process_start_ns(), recording.settings.writes_trace),
      sampler_(api, recording) {
  if (recording.settings.counters == false || recording.settings.counter_budget_ns == 0)
    turn_off("counters were turned off");
  if (api.range_profiler_enable.address() == nullptr)
    turn_off(api.path() + " has no range profiler, which came with CUDA 12.6", wire::Note::CUPTI_UNFIT);
  // With 12.6, where several processes start to measure at once, kernels fail with CUDA_ERROR_LAUNCH_FAILED.
  if (api.version < kCupti128 && recording.settings.counters != true)
    turn_off(api.path() +
                 " is older than CUDA 12.8, and can break a process that competes for the counters "
                 "(--counters measures anyway)",
             wire::Note::CUPTI_UNFIT);
  if (driver().ctx_record_event.address() == nullptr)
    turn_off("the driver is for a CUDA older than 12.5", wire::Note::DRIVER_TOO_OLD);
}

void Counters::turn_off(const std::string& reason, wire::Note::Code code) {
  if (on_.exchange(false)) recording_.catalog.note(wire::Note::NO_COUNTERS, reason, code);
  sampler_.turn_off(reason, code);
}

bool Counters::wants(const Submission& launch) {
  CounterHistory& history = launch.configuration->counters;
  budget_.launched(history);
  const bool is_timed = timers_.is_timing(launch.call_ns);
  if (std::atomic<bool>& has_run = is_timed ? history.has_run_timed : history.has_run_untimed; !has_run)
    has_run = true;
  if (!is_timed && history.has_run_timed && !is_warming_up_again_) is_warming_up_again_ = true;
  if (launch.configuration->device == taken_device_ && launch.call_ns < taken_until_ns_) return false;
  if (budget_.wants(history, launch.call_ns))
    return !has_captures() &&
           (sampler_.context() == nullptr || ends_sampling_for(*launch.configuration, launch.call_ns));
  if (history.attempts == 0 && history.not_before_ns == 0 && !has_noted_budget_ &&
      !has_noted_budget_.exchange(true))
    recording_.catalog.note(wire::Note::NO_COUNTERS, kBudgetSpent);
  return false;
}

bool Counters::may_hold_for(const Submission& work) const {
  if (!timers_.is_timing(now_ns())) return true;
  if (range_state_ == RangeState::kOpen && range_.has_held_timing) return true;
  if (work.configuration == nullptr) return false;
  const CounterHistory& history = work.configuration->counters;
  const bool is_in_range =
      range_state_ == RangeState::kOpen && range_.contents.configuration == work.configuration;
  return !history.has_run_untimed && history.launches >= kTimedLaunches && history.is_unmeasured() &&
         !is_in_range;
}

// Half, so that one kernel that waits for the program cannot use the budget up.
uint64_t Counters::wait_limit_ns() const {
  return std::clamp(budget_.left_ns(now_ns()) / 2, kGlanceNs, kLongestWaitNs);
}

void Counters::with_gate_closed(const std::function<void()>& work) {
  if (!gate_.try_close()) return;
  run_guarded(recording_, std::cref(work));
  gate_.open();
}

// Every call of a profiler goes through here. Returns whether `work` was done.
bool Counters::when_idle(CUcontext context, uint64_t wait_limit_ns,
                         const std::function<void(Holding&)>& work) {
  const CurrentContext current(context);
  Holding& holding = holdings_[context];
  const uint64_t start_ns = now_ns();
  CUresult state = CUDA_ERROR_NOT_READY;
  if (gate_.empties(wait_limit_ns)) {
    const uint64_t left_ns = wait_limit_ns - std::min(wait_limit_ns, ns_since(start_ns));
    holding.busy_ns = 0;
    state = wait_until_idle(context, std::max(left_ns, kGlanceNs), &holding.busy_ns);
  }
  budget_.spend(ns_since(start_ns));
  if (state == CUDA_ERROR_NOT_READY) return false;
  // A fiber's stack can lie inside its thread's, and then seems to have room.
  on_own_stack([&] {
    try {
      if (state != CUDA_SUCCESS) throw Unavailable("waiting for the GPU failed with " + error_name(state));
      work(holding);
    } catch (const Unavailable& reason) {
      recording_.catalog.note(wire::Note::NO_COUNTERS, reason.what(), reason.code);
      sampler_.note_none(reason.what(), reason.code);
      if (sampler_.context() == context) sampler_.abandon();
      holding.profiler.reset();
      holding = {.has_failed = true};
      if (range_.context == context) range_state_ = RangeState::kNone;
    }
  });
  return !holding.has_failed;
}

Counters::Entry Counters::enter_slowly(const Submission& work, uint32_t thread, bool is_wanted,
                                       bool is_sampled) {
  Entry entry;
  const bool has_turn = gate_.try_close();
  run_guarded(recording_, [&] {
    if (!has_turn) {
      RangeState open = RangeState::kOpen;
      range_state_.compare_exchange_strong(open, RangeState::kSpoiled);
      return;
    }
    const bool may_hold = may_hold_for(work);
    const bool is_awaited = range_.contents.launches == 0;
    uint64_t limit_ns = wait_limit_ns();
    // A range with several launches is one that could not be closed in time before.
    if (continues_range(work))
      limit_ns = range_.contents.launches > 1 ? kGlanceNs : wait_limit_for_repeat_ns();
    if (range_state_ == RangeState::kOpen && work.executes &&
        (is_awaited || !may_hold || !close_range(limit_ns))) {
      entry.is_measured = add_to_range(work, is_wanted);
    } else if (is_wanted && may_hold) {
      entry.is_measured = measure(work);
    }
    // Reading its counters may just have shown that it needs no more.
    if (is_wanted && !entry.is_measured && sampler_.turns().is_due(work.call_ns) &&
        !budget_.wants(work.configuration->counters, now_ns()))
      is_sampled = wants_samples(work);
    if (is_sampled && range_state_ != RangeState::kOpen) begin_sampling(work.context, work.configuration);
    if (is_wanted && !may_hold && work.configuration->counters.is_unmeasured())
      has_passed_over_timed_ = expects_timed_launch_ = true;
    if (is_wanted && !may_hold && work.configuration->counters.launches >= kTimedLaunches &&
        sampler_.turns().is_due(work.call_ns))
      has_passed_over_samples_ = true;
  });
  gate_.enter_anyway(thread);
  if (has_turn) gate_.open();
  entry.was_held = ns_since(work.call_ns) > kShortestHoldNs;
  return entry;
}

// Launches on one stream run one after another, so their counters add up to those of a longer kernel. That
// fails for a small grid, which may move from SM to SM, so that no SM's active time is that of the kernel.
bool Counters::continues_range(const Submission& work) const {
  const Configuration* configuration = work.configuration;
  return range_.contents.launches > 0 && configuration == range_.contents.configuration &&
         work.stream == range_.stream && thread_id() == range_.thread && configuration->has_grid &&
         configuration->shape.grid.volume() >= configuration->device->sms;
}

// For work that comes while a range is open. Returns whether it is the range's first launch.
bool Counters::add_to_range(const Submission& work, bool is_wanted) {
  RangeProfiler::Contents& contents = range_.contents;
  if (contents.launches == 0 && is_wanted && work.context == range_.context) {
    range_ = {work.context,
              work.stream,
              thread_id(),
              {work.configuration, 1, may_grow_stacks(*work.configuration)}};
    budget_.attempted(work.configuration->counters);
    sampler_.turns().counted(work.configuration->counters);
    if (!has_too_few_blocks(*work.configuration)) has_counted_full_grid_ = true;
    return true;
  }
  if (continues_range(work)) {
    ++contents.launches;
  } else {
    range_state_ = RangeState::kSpoiled;
    if (contents.launches > 0 && !timers_.is_timing(now_ns())) postpone(contents.configuration->counters);
  }
  return false;
}

Preparation Counters::preparation_for(const Holding& holding, uint32_t counter_set) const {
  const RangeProfiler* profiler = holding.profiler.get();
  if (profiler == nullptr) return has_started_ ? Preparation::kRestart : Preparation::kFirstStart;
  if (profiler->current_set() != counter_set) return change_of_set(*profiler);
  return profiler->is_started() && !profiler->is_full() ? Preparation::kNone : Preparation::kResume;
}

// A hold may take half of what is left of a window.
bool Counters::fits_window(uint64_t hold_ns) const {
  return !recording_.window.has_ended(now_ns() + 2 * hold_ns);
}

bool Counters::has_time_for(Preparation preparation) const {
  const uint64_t cost_ns = budget_.cost_ns(preparation);
  return budget_.left_ns(now_ns()) >= cost_ns && fits_window(cost_ns);
}

bool Counters::is_affordable(CounterHistory& history, Preparation preparation) {
  if (has_time_for(preparation)) return true;
  history.not_before_ns = now_ns() + kRetryNs;
  if (history.is_unmeasured())
    recording_.catalog.note(wire::Note::NO_COUNTERS,
                            fits_window(budget_.cost_ns(preparation)) ? kBudgetSpent : kWindowTooShort);
  return false;
}

bool Counters::measure(const Submission& launch) {
  Configuration& configuration = *launch.configuration;
  CounterHistory& history = configuration.counters;
  if (configuration.device->under_mps) turn_off(kUnderMps);
  const Holding& holding = holdings_[launch.context];
  if (holding.has_failed) history.not_before_ns = now_ns() + kSecond;
  if (!on_ || !budget_.wants(history, now_ns())) return false;
  if (!may_count_on(*configuration.device)) {
    history.not_before_ns = now_ns() + GpuSharing::kSharedForNs;
    // Samples have no counters to wait for.
    if (sampler_.turns().is_due(now_ns()) && !timers_.is_timing(now_ns()))
      begin_sampling(launch.context, nullptr);
    return false;
  }
  if (history.is_unread && history.gpu_ns < history.again_at_gpu_ns) {
    // It is wanted for another set, which the unread one may make needless.
    if (holding.profiler && !is_affordable(history, change_of_set(*holding.profiler))) return false;
    if (!read(launch.context, wait_limit_ns())) history.not_before_ns = now_ns() + kReadAfterNs;
    if (!budget_.wants(history, now_ns())) return false;
  }
  const uint32_t counter_set = set_for(history, holding.profiler.get());
  const Preparation preparation = preparation_for(holding, counter_set);
  if (!is_affordable(history, preparation)) return false;
  // The wait must leave enough for the preparation.
  const uint64_t left_ns = budget_.left_ns(now_ns());
  const uint64_t spare_ns = std::max(left_ns - std::min(left_ns, budget_.cost_ns(preparation)), kGlanceNs);
  if (open_range(launch.context, *configuration.device, counter_set, std::min(wait_limit_ns(), spare_ns))) {
    add_to_range(launch, true);
    range_.has_held_timing = timers_.is_timing(now_ns());
    return true;
  }
  postpone(history);
  if (holding.lock) budget_.attempted(history);
  if (holding.lock && history.is_unmeasured())
    recording_.catalog.note(wire::Note::NO_COUNTERS,
                            "the GPU did not finish its earlier work in time for a measurement");
  return false;
}

bool Counters::may_count_on(const Device& device) {
  if (recording_.settings.counters == true) return true;
  const uint64_t start_ns = now_ns();
  const bool is_alone = sharing_.is_alone_on(device);
  budget_.spend(ns_since(start_ns));
  if (!is_alone)
    recording_.catalog.note(
        wire::Note::NO_COUNTERS,
        "another process used the GPU, and a fault there would crash a program that reads "
        "counters (--counters measures anyway)",
        wire::Note::GPU_SHARED);
  return is_alone;
}

bool Counters::take_lock(CUcontext context, const Device& device) {
  Holding& own = holdings_[context];
  if (!own.lock) own.lock = std::make_unique<CounterLock>(device.uuid);
  if (!own.lock->is_held_by_another()) return true;
  own.lock.reset();
  taken_until_ns_ = now_ns() + kRetryNs;
  taken_device_ = &device;
  constexpr const char* kTaken = "another recorded process, or another context, holds the GPU's counters";
  recording_.catalog.note(wire::Note::NO_COUNTERS, kTaken, wire::Note::COUNTERS_IN_USE);
  sampler_.note_none(kTaken, wire::Note::COUNTERS_IN_USE);
  return false;
}

bool Counters::open_range(CUcontext context, const Device& device, uint32_t counter_set,
                          uint64_t wait_limit_ns) {
  if (!end_sampling(wait_limit_ns) || !on_ || !take_lock(context, device)) return false;
  Holding& own = holdings_[context];
  last_range_ns_ = now_ns();
  if (!close_range(wait_limit_ns)) return false;
  const Preparation preparation = preparation_for(own, counter_set);
  if (preparation != Preparation::kNone && !read(context, wait_limit_ns)) return false;
  return when_idle(context, wait_limit_ns, [&](Holding& holding) {
    const uint64_t start_ns = now_ns();
    if (!holding.profiler) {
      holding.profiler = std::make_unique<RangeProfiler>(api_, context, device.ordinal);
      // The last results must be read before the exit handlers that the profiler has just registered.
      register_exit_handler_();
    }
    has_started_ = true;
    if (!holding.profiler->is_started()) holding.profiler->start(counter_set, budget_.room(start_ns));
    holding.profiler->open_range();
    range_ = {context};
    range_state_ = RangeState::kOpen;
    last_range_ns_ = now_ns();
    budget_.prepared(preparation, ns_since(start_ns), start_ns);
  });
}

// Returns whether none is open afterwards.
bool Counters::close_range(uint64_t wait_limit_ns) {
  if (range_state_ == RangeState::kNone) return true;
  when_idle(range_.context, wait_limit_ns, [&](Holding& holding) {
    const uint64_t start_ns = now_ns();
    const bool is_spoiled = range_state_.exchange(RangeState::kNone) == RangeState::kSpoiled;
    RangeProfiler::Contents contents = is_spoiled ? RangeProfiler::Contents() : range_.contents;
    holding.profiler->close_range(contents);
    if (contents.configuration != nullptr) {
      CounterHistory& history = contents.configuration->counters;
      if (!contents.has_driver_work) budget_.counted(history);
      history.is_long = sampler_.is_on() && holding.busy_ns >= SamplingTurns::kLongLaunchNs;
      unused_ranges_ = 0;
    }
    budget_.spend(ns_since(start_ns));
  });
  return range_state_ == RangeState::kNone;
}

void Counters::record(const RangeProfiler::Result& result, const RangeProfiler& profiler) {
  Configuration& configuration = *result.contents.configuration;
  CounterHistory& history = configuration.counters;
  if (!result.contents.has_driver_work) history.is_unread = false;
  if (!result.measurement) return;
  Measurement measurement = *result.measurement;
  if (result.contents.has_driver_work) {
    measurement = {{measurement.achieved_occupancy}};
    measurement.has_later_sets = true;
  } else {
    const bool is_first = history.sets.fetch_or(1U << profiler.current_set()) == 0;
    measurement.counter_set = profiler.current_set() + 1;
    measurement.has_later_sets = static_cast<uint32_t>(std::popcount(history.sets.load())) < profiler.sets();
    const bool decides =
        decides_bottleneck(measurement, configuration) && !(is_first && may_show_cold_cache(measurement));
    budget_.read(history, measurement.duration_ns, !measurement.has_later_sets || decides);
  }
  measurement.configuration = configuration.id;
  recording_.queue.push(measurement);
}

// Returns whether the profiler, if there is one, has stopped.
bool Counters::read(CUcontext context, uint64_t wait_limit_ns) {
  if (range_.context == context && !close_range(wait_limit_ns)) return false;
  if (const Holding& holding = holdings_[context]; !holding.profiler || !holding.profiler->is_started())
    return !holding.has_failed;
  return when_idle(context, wait_limit_ns, [&](Holding& holding) {
    const uint64_t start_ns = now_ns();
    RangeProfiler& profiler = *holding.profiler;
    for (const RangeProfiler::Result& result : profiler.stop()) record(result, profiler);
    budget_.spend(ns_since(start_ns));
  });
}

bool Counters::give_back(CUcontext context, uint64_t wait_limit_ns) {
  Holding& own = holdings_[context];
  if (sampler_.context() == context) return end_sampling(wait_limit_ns);
  if (own.profiler && read(context, wait_limit_ns)) {
    when_idle(context, wait_limit_ns, [&](Holding& holding) {
      const uint64_t start_ns = now_ns();
      holding.profiler.reset();
      budget_.spend(ns_since(start_ns));
    });
  }
  if (!own.profiler) own.lock.reset();
  return !own.profiler;
}

// A program that times every launch leaves no other moment for a hold than the one before its first event. So
// a range is opened there, for whichever launch comes.
void Counters::before_event(CUevent event, CUcontext context) {
  if (!on_ || !timers_.can_time(event)) return;
  const uint64_t start_ns = now_ns();
  const bool begins_timing = !timers_.is_timing(start_ns);
  timers_.recorded(start_ns);
  if (!begins_timing) return;
  // Passing the gate also lets any hold that another thread has begun end first.
  with_gate_closed([&] {
    // Triton's do_bench times behind its warm-up, which hides the host's time to launch. A hold would let the
    // GPU run dry, and so add that time to the first result.
    if (is_warming_up_again_.exchange(false)) return;
    if (has_captures() || context == nullptr || !recording_.window.is_open(start_ns)) return;
    if (wants_samples_before_timing(start_ns)) begin_sampling(context, nullptr);
    if (range_state_ == RangeState::kOpen || sampler_.context() != nullptr ||
        !expects_timed_launch_.exchange(false) || unused_ranges_ == kMaxUnusedRanges)
      return;
    const Device* device = recording_.handles.device(context);
    const Holding& holding = holdings_[context];
    const uint32_t counter_set = holding.profiler ? holding.profiler->current_set() : 0;
    if (device == nullptr || device->under_mps || holding.has_failed ||
        !has_time_for(preparation_for(holding, counter_set)) || !may_count_on(*device))
      return;
    ++unused_ranges_;
    open_range(context, *device, counter_set, kGlanceNs);
  });
  if (ns_since(start_ns) > kShortestHoldNs) recording_.record_hold(start_ns);
}

void Counters::before_context() {
  WarmUp not_begun = WarmUp::kNotBegun;
  if (warm_up_.compare_exchange_strong(not_begun, on_ ? WarmUp::kWanted : WarmUp::kDone))
    recording_.wake_writer();
}

// The program may exit next, which must not happen while a library is being loaded.
void Counters::after_context() {
  if (warm_up_ != WarmUp::kWanted) return;
  const uint64_t start_ns = now_ns();
  wait_for(wait_limit_ns(), [&] { return warm_up_ == WarmUp::kDone; });
  budget_.spend(recording_.record_hold(start_ns) - start_ns);
}

bool Counters::wait_as_program_will(CUcontext context) {
  if (range_state_ != RangeState::kOpen || context == nullptr || has_captures() ||
      timers_.is_timing(now_ns()))
    return false;
  wait_for_stream(context, nullptr, kLongestFreeWaitNs);
  return true;
}

void Counters::after_wait() {
  if (is_warming_up_again_) is_warming_up_again_ = false;
  if (range_state_ != RangeState::kOpen) return;
  const uint64_t start_ns = now_ns();
  if (timers_.is_timing(start_ns)) return;
  with_gate_closed([&] {
    if (!timers_.is_timing(now_ns())) close_range(kGlanceNs);
  });
  recording_.record_hold(start_ns);
}

void Counters::tend(bool reads_now) {
  if (warm_up_ == WarmUp::kWanted) {
    with_gate_closed([&] {
      Nvml::load();
      RangeProfiler::warm_up(api_);
    });
    warm_up_ = WarmUp::kDone;
  }
  tend_sampling();
  const uint64_t last_ns = last_range_ns_;
  if (last_ns == 0 || has_captures() || timers_.is_timing(now_ns())) return;
  const uint64_t rest_ns = ns_since(last_ns);
  const bool is_shared = sharing_.has_new_process();
  const bool gives_back =
      is_shared || rest_ns >= (has_many_threads_ ? kGiveBackWithThreadsAfterNs : kGiveBackAfterNs);
  // The classic log has the measurement in the launch's own row.
  const bool reads = reads_now || rest_ns >= kReadAfterNs || recording_.settings.writes_log;
  if (!gives_back && !reads && range_state_ != RangeState::kOpen) return;
  with_gate_closed([&] {
    // The timing is asked about again, since one may have begun while the gate was open.
    if (timers_.is_timing(now_ns()) || sampler_.context() != nullptr) return;
    const bool is_urgent = is_shared || rest_ns >= 2 * kGiveBackAfterNs || recording_.settings.writes_log ||
                           (gives_back && has_many_threads_);
    const uint64_t limit_ns = is_urgent ? wait_limit_ns() : kGlanceNs;
    if (range_state_ == RangeState::kOpen) close_range(kGlanceNs);
    bool has_all_gone = gives_back;
    for (const auto& [context, holding] : holdings_) {
      if (gives_back) has_all_gone = give_back(context, limit_ns) && has_all_gone;
      if (!gives_back && reads) read(context, limit_ns);
    }
    if (!has_all_gone) return;
    last_range_ns_ = 0;
    sharing_.stop_watching();
  });
}

// Where work is still running, which may be waiting for the program, the profiler is left as it is.
void Counters::give_back_or_abandon(CUcontext context) {
  if (!give_back(context, std::max(wait_limit_ns(), budget_.kept_ns() / 2))) {
    Holding& holding = holdings_[context];
    if (sampler_.context() == context) sampler_.abandon();
    if (holding.profiler && holding.profiler->is_started())
      recording_.catalog.note(wire::Note::NO_COUNTERS,
                              "the GPU was still busy when its counters were to be read");
    static auto* const abandoned = new std::vector<Holding>;
    abandoned->push_back(std::move(holding));
    if (range_.context == context) range_state_ = RangeState::kNone;
  }
  holdings_.erase(context);
}

void Counters::release(CUcontext context) {
  if (last_range_ns_ == 0 && !has_started_) return;
  const uint64_t start_ns = now_ns();
  with_gate_closed([&] { give_back_or_abandon(context); });
  recording_.record_hold(start_ns);
}

void Counters::abandon() {
  turn_off(kShutDown);
  with_gate_closed([&] {
    sampler_.abandon();
    for (auto& [context, holding] : holdings_) holding.lock.reset();
  });
}

void Counters::release_all() {
  sampler_.turns().end_all();
  // Launches pass the gate only while this is on, so it is turned off last.
  with_gate_closed([&] {
    while (!holdings_.empty()) give_back_or_abandon(holdings_.begin()->first);
    on_ = false;  // before a launch that waits at the gate can take them again
  });
  on_ = false;  // in case the gate could not be closed
  sampler_.turn_off(
      has_passed_over_samples_
          ? "the program timed it with events, and starting to sample would have changed that time"
          : "it did not run while the GPU was sampling, which begins once kernels repeat");
  // It comes last, because a report gives only the first reason for a missing measurement.
  if (has_passed_over_timed_.exchange(false))
    recording_.catalog.note(
        wire::Note::NO_COUNTERS,
        "the program timed it with events, and a measurement would have changed that time");
}

}  // namespace warpwise::inject::cupti
