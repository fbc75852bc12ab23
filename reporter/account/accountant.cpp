#include "reporter/account/accountant.h"

namespace warpwise::reporter::account {
namespace {

// Host code between two calls that is shorter than this is taken for the cost of making the second one.
constexpr uint64_t kNativeOverheadNs = 20'000;
constexpr uint64_t kPythonOverheadNs = 250'000;
// A copy's call that takes longer has waited for something.
constexpr uint64_t kLongestSubmissionNs = 20'000;
constexpr uint64_t kForgetEvery = 4096;

}  // namespace

void Accountant::add_call(const Event& call) {
  site_costs_.count(call.site_cost);
  const Operation::Kind kind = site_costs_[call.site_cost].operation.kind;
  if (kind == Operation::kWait || kind == Operation::kSampledWait || kind == Operation::kAllocation)
    blocking_.add(site_costs_, call.site_cost, call.start_ns, call.end_ns);
  // Its times are not exact, so it explains no instant.
  if (kind == Operation::kSampledWait) return;
  const HostHistory::Call known{call.start_ns, call.end_ns, call.site_cost};
  kind == Operation::kHostFunction ? history_.add_host_function(known)
                                   : history_.add_call(call.thread, known);
  if (step_.slices) add_slices(call);
  if (kind == Operation::kWait) ++step_.waits;
}

void Accountant::add_host_event(const Event& event) {
  if (event.kind == Event::Kind::kCall) {
    add_call(event);
  } else if (event.kind == Event::Kind::kHostSample) {
    samples_.add(event.host_sample());
  } else if (event.kind == Event::Kind::kUntimedWork) {
    if (const auto gpu = gpus_.find(event.device); gpu != gpus_.end()) {
      gpu->second.first_untimed_ns = std::min(gpu->second.first_untimed_ns, event.start_ns);
      gpu->second.last_untimed_ns = event.start_ns;
    }
  } else if (event.kind != Event::Kind::kSpan) {
    history_.add_pause({event.start_ns, event.end_ns, event.kind == Event::Kind::kHeld});
  }
  forget_what_is_past();
}

void Accountant::forget_what_is_past() {
  if (++events_ % kForgetEvery != 0 || gpus_.empty()) return;
  uint64_t past_ns = UINT64_MAX;
  for (const auto& [device, gpu] : gpus_) past_ns = std::min(past_ns, gpu.window.end_ns);
  history_.forget_before(past_ns);
  samples_.forget_before(past_ns);
}

Accountant::Gpu& Accountant::gpu_of(const Event& work) {
  const auto [known, added] = gpus_.try_emplace(work.device);
  if (added)
    known->second.window = {.start_ns = work.start_ns,
                            .end_ns = work.start_ns,
                            .held_before_ns = history_.held_before(work.start_ns),
                            .sampled_before = samples_before(work.start_ns)};
  return known->second;
}

SampledHostCode Accountant::samples_before(uint64_t time_ns) const {
  SampledHostCode sampled;
  const uint32_t thread = samples_.first_thread();
  uint64_t from_ns = 0;
  for (const HostHistory::Pause& pause : history_.pauses()) {
    samples_.add_between(thread, from_ns, std::min(pause.start_ns, time_ns), {}, sampled);
    from_ns = std::min(pause.end_ns, time_ns);
  }
  samples_.add_between(thread, from_ns, time_ns, {}, sampled);
  return sampled;
}

void Accountant::add_part(Gpu& gpu, TimePart part, uint64_t duration_ns, uint32_t site) {
  gpu.window.parts[part] += duration_ns;
  if (!gpu.has_step) return;
  step_.add(part, duration_ns, site);
  if (!step_.slices || !is_idle(part) || duration_ns == 0) return;
  step_.slices->add(
      {gap_explained_to_ns_, gap_explained_to_ns_ + duration_ns, 0, site, 0, StepTimeline::Row::kIdle, part});
  gap_explained_to_ns_ += duration_ns;
}

void Accountant::add_slices(const Event& event) {
  using Row = StepTimeline::Row;
  const SiteCost& site_cost = site_costs_[event.site_cost];
  const bool is_work = event.is_gpu_work();
  if (is_work)
    step_.slices->add({event.start_ns, event.end_ns,
                       event.kind == Event::Kind::kGraph ? StepSlices::kWholeGraph : event.bytes,
                       site_cost.site, 0, Row::kGpu,
                       event.runs_kernels() ? TimePart::kKernel : TimePart::kCopy, site_cost.operation});
  // The kernels of a graph share one call.
  if (event.thread == 0 ||
      (is_work && std::exchange(last_drawn_call_ns_, event.call_ns) == event.call_ns && event.is_in_graph))
    return;
  step_.slices->add({is_work ? event.call_ns : event.start_ns, is_work ? event.call_end_ns : event.end_ns,
                     event.bytes, site_cost.site, event.thread, Row::kHost, site_cost.operation.idle_part(),
                     site_cost.operation});
}

void Accountant::add_communication(Gpu& gpu, uint64_t from_ns, uint64_t to_ns) {
  const Communication time{to_ns - from_ns, to_ns - std::clamp(gpu.compute_end_ns, from_ns, to_ns)};
  gpu.window.parts.communication += time;
  if (gpu.has_step) step_.parts.communication += time;
}

void Accountant::run_until(Gpu& gpu, uint64_t time_ns) {
  uint64_t& now_ns = gpu.window.end_ns;
  if (const uint64_t end_ns = std::min(gpu.communication_end_ns, time_ns); end_ns > now_ns)
    add_communication(gpu, now_ns, end_ns);
  if (const uint64_t end_ns = std::min(gpu.kernels_end_ns, time_ns); end_ns > now_ns) {
    site_costs_[gpu.kernel].window_ns += end_ns - now_ns;
    add_part(gpu, TimePart::kKernel, end_ns - std::exchange(now_ns, end_ns), site_costs_[gpu.kernel].site);
  }
  if (const uint64_t end_ns = std::min(gpu.copies_end_ns, time_ns); end_ns > now_ns) {
    site_costs_[gpu.copy].window_ns += end_ns - now_ns;
    site_costs_.add(gpu.copy, &Cost::exposed_ns, end_ns - now_ns);
    add_part(gpu, TimePart::kCopy, end_ns - std::exchange(now_ns, end_ns), site_costs_[gpu.copy].site);
  }
}

void Accountant::reach(const Event& work) {
  Gpu& gpu = gpu_of(work);
  if (work.start_ns < gpu.window.end_ns) ++late_count_;
  if (work.thread != 0) blocking_.reach(work.call_ns);
  run_until(gpu, work.start_ns);
  if (gpu.window.end_ns < work.start_ns) explain_gap(gpu, work);
  if (work.thread == 0 || work.call_ns > gpu.last_untimed_ns) gpu.first_untimed_ns = UINT64_MAX;
}

void Accountant::add_work(const Event& work) {
  Gpu& gpu = gpu_of(work);
  const bool is_kernel = work.runs_kernels();
  const uint64_t count = work.count();
  site_costs_.count(work.site_cost, count);
  site_costs_.add(work.site_cost, &Cost::gpu_ns, work.end_ns - work.start_ns);
  if (gpu.has_step && step_.slices) add_slices(work);
  if (gpu.has_step) (is_kernel ? step_.launches : step_.copies) += count;
  if (uint64_t& end_ns = is_kernel ? gpu.kernels_end_ns : gpu.copies_end_ns; work.end_ns > end_ns) {
    end_ns = work.end_ns;
    (is_kernel ? gpu.kernel : gpu.copy) = work.site_cost;
  }
  const uint64_t host_ns = work.call_end_ns - work.call_ns;
  gpu.unplaced_call_ns = is_kernel ? 0 : host_ns - std::min(host_ns, work.end_ns - work.start_ns);
  if (is_kernel) {
    uint64_t& end_ns = work.communicates ? gpu.communication_end_ns : gpu.compute_end_ns;
    end_ns = std::max(end_ns, work.end_ns);
    blocking_.note_kernel();
    has_kernel_since_copy_ = true;
  } else {
    if (site_costs_[work.site_cost].operation.is_host_copy() && std::exchange(has_kernel_since_copy_, false))
      site_costs_.add(work.site_cost, &Cost::after_kernels, 1);
    site_costs_.add(work.site_cost, &Cost::bytes, work.bytes);
    site_costs_.add(work.site_cost, &Cost::repeated, work.is_repeated ? count : 0);
  }
  if (work.thread == 0) return;
  last_call_end_ns_ = std::max(last_call_end_ns_, work.call_end_ns);
  // A call that had returned when its work began can be in no later gap of the same GPU.
  if (work.call_end_ns > work.start_ns || gpus_.size() > 1)
    history_.add_call(work.thread, {work.call_ns, work.call_end_ns, work.site_cost});
  if (site_costs_[work.site_cost].operation.is_host_copy() &&
      (work.call_end_ns >= work.end_ns || host_ns > kLongestSubmissionNs))
    blocking_.add(site_costs_, work.site_cost, work.call_ns, work.call_end_ns);
  forget_what_is_past();
}

void Accountant::explain_gap(Gpu& gpu, const Event& work) {
  uint64_t from_ns = std::exchange(gpu.window.end_ns, work.start_ns);
  gap_explained_to_ns_ = from_ns;
  Gap gap{gpu, work, last_call_end_ns_ <= from_ns ? last_call_end_ns_ : from_ns};
  const std::deque<HostHistory::Pause>& pauses = history_.pauses();
  auto pause = pauses.empty() || pauses.back().end_ns <= from_ns
                   ? pauses.end()
                   : std::ranges::upper_bound(pauses, from_ns, {}, &HostHistory::Pause::end_ns);
  for (; pause != pauses.end() && pause->start_ns < work.start_ns; ++pause) {
    if (pause->start_ns > from_ns) explain_between_pauses(gap, from_ns, pause->start_ns);
    const uint64_t end_ns = std::min(pause->end_ns, work.start_ns);
    add_part(gpu, pause->is_held ? TimePart::kProfiler : TimePart::kUnknown,
             end_ns - std::max(from_ns, pause->start_ns));
    from_ns = gap.interval_start_ns = end_ns;
  }
  if (from_ns < work.start_ns) explain_between_pauses(gap, from_ns, work.start_ns);
  blocking_.add_idle(site_costs_, gap.avoidable_ns);
}

// Untimed work may have run at any time from its call to the start of work that was submitted after it. No
// thread is to blame for that time.
void Accountant::explain_between_pauses(Gap& gap, uint64_t from_ns, uint64_t to_ns) {
  const bool follows_untimed = gap.work.thread != 0 && gap.work.call_ns >= gap.gpu.first_untimed_ns;
  const uint64_t known_ns = follows_untimed ? std::clamp(gap.gpu.first_untimed_ns, from_ns, to_ns) : to_ns;
  if (from_ns < known_ns) explain_by_thread(gap, from_ns, known_ns);
  if (known_ns < to_ns) add_part(gap.gpu, TimePart::kUnknown, to_ns - known_ns);
}

// The cause stays unknown. But a bound on what a copy costs must allow for its call, which may lie on either
// side.
void Accountant::explain_without_call(Gap& gap, uint64_t duration_ns) {
  add_part(gap.gpu, TimePart::kUnknown, duration_ns);
  if (gap.gpu.unplaced_call_ns > 0)
    site_costs_.add(gap.gpu.copy, &Cost::queued_ns, std::min(duration_ns, gap.gpu.unplaced_call_ns));
  if (gap.work.kind == Event::Kind::kCopy)
    site_costs_.add(gap.work.site_cost, &Cost::queued_ns,
                    std::min(duration_ns, gap.work.call_end_ns - gap.work.call_ns));
}

void Accountant::explain_by_thread(Gap& gap, uint64_t from_ns, uint64_t to_ns) {
  const Event& work = gap.work;
  if (SiteCost& cost = site_costs_[work.site_cost]; cost.all.count > 0) cost.window_ns += to_ns - from_ns;
  if (work.thread == 0) return explain_without_call(gap, to_ns - from_ns);
  const uint64_t call_ns = std::clamp(work.call_ns, from_ns, to_ns);
  const uint64_t return_ns = std::clamp(work.call_end_ns, call_ns, to_ns);
  if (from_ns < call_ns) explain_before_call(gap, from_ns, call_ns);
  if (gap.delayed_by) site_costs_.add(*gap.delayed_by, &Cost::restart_ns, to_ns - call_ns);
  if (call_ns < return_ns) add_call_time(gap, work.site_cost, call_ns, return_ns);
  if (return_ns == to_ns) return;
  const uint64_t queued_ns = add_host_functions(gap, return_ns, to_ns);
  add_part(gap.gpu, TimePart::kQueued, queued_ns);
  site_costs_.add(work.site_cost, &Cost::queued_ns, queued_ns);
  // Work that was waiting before the GPU went idle could not have come sooner.
  if (return_ns > from_ns) gap.avoidable_ns += queued_ns;
}

uint64_t Accountant::add_host_functions(Gap& gap, uint64_t from_ns, uint64_t to_ns) {
  const std::deque<HostHistory::Call>& functions = history_.host_functions();
  uint64_t left_ns = to_ns - from_ns;
  if (functions.empty()) [[likely]]
    return left_ns;
  std::optional<uint32_t> place;
  for (auto function = std::ranges::upper_bound(functions, from_ns, {}, &HostHistory::Call::end_ns);
       function != functions.end() && function->start_ns < to_ns; ++function) {
    const uint64_t duration_ns = std::min(function->end_ns, to_ns) - std::max(function->start_ns, from_ns);
    place = function->site_cost;
    add_part(gap.gpu, TimePart::kHostCode, duration_ns, site_costs_[*place].site);
    site_costs_.add(*place, &Cost::stall_ns, duration_ns);
    left_ns -= duration_ns;
  }
  // The rest is the time in which the driver wakes its thread, and then lets the stream go on.
  if (place) site_costs_.add(*place, &Cost::restart_ns, left_ns);
  return left_ns;
}

void Accountant::explain_before_call(Gap& gap, uint64_t from_ns, uint64_t to_ns) {
  if (const HostHistory::Thread* thread = history_.thread(gap.work.thread)) {
    const uint64_t known_ns = std::clamp(thread->known_from_ns, from_ns, to_ns);
    add_part(gap.gpu, TimePart::kUnknown, known_ns - std::exchange(from_ns, known_ns));
    auto call = std::ranges::upper_bound(thread->calls, from_ns, {}, &HostHistory::Call::start_ns);
    if (call != thread->calls.begin()) --call;
    for (; call != thread->calls.end() && call->start_ns < to_ns; ++call) {
      if (call->start_ns > from_ns)
        add_host_code(gap, std::exchange(from_ns, call->start_ns), call->start_ns, call->site_cost);
      const uint64_t end_ns = std::clamp(call->end_ns, from_ns, to_ns);
      add_call_time(gap, call->site_cost, std::exchange(from_ns, end_ns), end_ns);
      gap.interval_start_ns = std::max(gap.interval_start_ns, std::min(call->end_ns, end_ns));
    }
  }
  if (from_ns < to_ns) add_host_code(gap, from_ns, to_ns, gap.work.site_cost);
}

void Accountant::add_call_time(Gap& gap, uint32_t site_cost, uint64_t from_ns, uint64_t to_ns) {
  const TimePart part = site_costs_[site_cost].operation.idle_part();
  const bool may_wait = part == TimePart::kWait || part == TimePart::kCopyCall;
  const uint64_t duration_ns = may_wait ? add_host_functions(gap, from_ns, to_ns) : to_ns - from_ns;
  add_part(gap.gpu, part, duration_ns, site_costs_[site_cost].site);
  site_costs_.add(site_cost, &Cost::in_call_ns, duration_ns);
  if (part == TimePart::kModuleLoad) gap.delayed_by = site_cost;
  // What a call has in its own figures must not count again as idle time that followed it.
  const std::optional<uint32_t> blamed = blocking_.blamed();
  const bool is_alike = blamed && site_costs_[*blamed].operation.idle_part() == part;
  if (part == TimePart::kWait || (part == TimePart::kAllocation && is_alike)) {
    blocking_.shorten_lead(duration_ns);
  } else if (!blamed || site_costs_[*blamed].first != site_costs_[site_cost].first) {
    gap.avoidable_ns += duration_ns;
  }
}

// It must come before the interval is added to the step.
void Accountant::add_samples(Gap& gap, uint64_t from_ns, uint64_t to_ns, uint32_t site_cost, bool is_stall) {
  const uint32_t thread =
      site_costs_[gap.work.site_cost].works_for_python ? samples_.only_thread() : gap.work.thread;
  const SiteCost& waiting = site_costs_[site_cost];
  const SampleLog::Found found =
      samples_.add_between(thread, from_ns, to_ns,
                           {is_stall && site_costs_.is_steady() ? site_cost : SampledHostCode::kNoStall,
                            waiting.is_python || waiting.works_for_python ? 0 : waiting.site},
                           gap.gpu.window.sampled);
  site_costs_[site_cost].sampled_ns += found.covered_ns;
  if (gap.gpu.has_step && to_ns - from_ns > step_.longest[TimePart::kHostCode].duration_ns)
    std::tie(step_.host_state, step_.host_site) = std::pair(found.state, found.site);
}

void Accountant::add_host_code(Gap& gap, uint64_t from_ns, uint64_t to_ns, uint32_t next_site_cost) {
  const uint64_t duration_ns = to_ns - from_ns;
  gap.avoidable_ns += duration_ns;
  const SiteCost& next = site_costs_[next_site_cost];
  const bool is_stall =
      to_ns - gap.interval_start_ns >= (next.is_python ? kPythonOverheadNs : kNativeOverheadNs);
  // What comes just before a load is mostly its compiler.
  const uint32_t place =
      is_stall && next.operation.kind != Operation::kLoad ? gap.work.site_cost : next_site_cost;
  SiteCost& site_cost = site_costs_[place];
  add_samples(gap, from_ns, to_ns, place, is_stall);
  add_part(gap.gpu, TimePart::kHostCode, duration_ns, site_cost.site);
  site_costs_.add(place, is_stall ? &Cost::stall_ns : &Cost::overhead_ns, duration_ns);
  if (gap.delayed_by && !is_stall && next.operation.kind != Operation::kLoad)
    site_costs_.add(*gap.delayed_by, &Cost::restart_ns, duration_ns);
  if (!is_stall) return;
  gap.delayed_by = place;
  site_costs_.add(place, &Cost::stalls, 1);
  // A stall in the loop says more than a longer one before it.
  const bool is_first_in_loop = site_costs_.is_steady() && site_cost.steady.stalls == 1;
  if (!is_first_in_loop && (duration_ns <= site_cost.longest_stall_ns ||
                            (!site_costs_.is_steady() && site_cost.steady.stalls > 0)))
    return;
  const uint32_t range = spans_.covering(gap.work.thread, gap.interval_start_ns, from_ns, to_ns);
  const std::optional<uint32_t> blocked = blocking_.blamed();
  site_cost.longest_stall_ns = duration_ns;
  site_cost.stall_range = range != 0 ? range : gap.work.range;
  site_cost.stall_after = blocked && site_costs_[*blocked].operation.kind != Operation::kAllocation
                              ? site_costs_[*blocked].site
                              : 0;
}

StepRecord Accountant::take_step(uint32_t next_device) {
  for (auto& [ordinal, gpu] : gpus_) gpu.has_step = ordinal == next_device;
  StepRecord taken = std::exchange(step_, {});
  if (keeps_slices_) step_.slices = std::make_shared<StepSlices>();
  return taken;
}

std::map<uint32_t, Window> Accountant::finish() {
  std::map<uint32_t, Window> windows;
  for (auto& [device, gpu] : gpus_) {
    run_until(gpu, UINT64_MAX);
    gpu.window.held_after_ns = history_.held_after(gpu.window.end_ns);
    windows[device] = gpu.window;
  }
  return windows;
}

}  // namespace warpwise::reporter::account
