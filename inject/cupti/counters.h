#pragma once

#include <functional>
#include <map>
#include <memory>

#include "inject/cupti/counter_budget.h"
#include "inject/cupti/counter_lock.h"
#include "inject/cupti/event_timers.h"
#include "inject/cupti/gpu_sharing.h"
#include "inject/cupti/kernel_sampler.h"
#include "inject/cupti/launch_gate.h"
#include "inject/cupti/range_profiler.h"
#include "inject/record/submission.h"

namespace warpwise::inject::cupti {

// Measures launches with the hardware counters, and in between lends that hardware to a KernelSampler.
//
// A range is opened on an idle GPU, just before the launch. The program then goes on, and the range is closed
// when the GPU is next found idle. Later work waits a while for that, and otherwise spoils the measurement.
// So a kernel that waits for the host or for another kernel always gets what it waits for.
class Counters {
 public:
  Counters(const Api& api, Recording& recording, void (*register_exit_handler)());

  [[nodiscard]] bool is_on() const { return on_; }
  [[nodiscard]] bool has_measured() const { return has_started_; }
  LaunchGate& gate() { return gate_; }
  CounterBudget& budget() { return budget_; }
  EventTimers& timers() { return timers_; }
  KernelSampler& sampler() { return sampler_; }

  struct Entry {
    bool was_held = false;
    bool is_measured = false;
  };
  // Before a call that gives the GPU work. It enters the gate, which the caller must leave after that call.
  Entry enter(const Submission& work, uint32_t thread) {
    const bool is_wanted = work.is_recorded() && work.configuration != nullptr && wants(work);
    const bool is_sampled =
        !is_wanted && sampler_.turns().is_due(work.call_ns) && work.is_recorded() && wants_samples(work);
    if (!is_wanted && !is_sampled && gate_.try_enter(thread)) [[likely]] {
      if (range_state_ != RangeState::kOpen || !work.executes) [[likely]]
        return {};
      gate_.leave(thread);
    }
    return enter_slowly(work, thread, is_wanted, is_sampled);
  }
  // Around the creation of a context. That takes longer than loading NVML and warming the profiler up, which
  // the writer thread does meanwhile.
  void before_context();
  void after_context();
  // Before the program records an event.
  void before_event(CUevent event, CUcontext context);
  // Before a call that will wait for the legacy stream and then do work of its own. Waiting for that stream
  // here costs the program nothing, and lets a long kernel's range close. Returns whether it waited.
  bool wait_as_program_will(CUcontext context);
  // After a call in which the program may have waited for the GPU.
  void after_wait();
  // Before the program instantiates a graph.
  void before_graph(CUcontext context);
  // Holding the counters slows the launches of threads that run side by side.
  void note_many_threads() { has_many_threads_ = true; }

  // For the writer thread: reads the results, and gives the counters back, when that is due.
  void tend(bool reads_now);
  // These read what they can first.
  void release(CUcontext context);
  // Nothing is measured afterwards. Call it before falling back to the light mode, whose launches do not pass
  // the gate.
  void release_all();
  // CUPTI has been shut down, and can no longer be called.
  void abandon();

 private:
  // Long enough to find that an idle GPU is idle.
  static constexpr uint64_t kGlanceNs = 200 * kMicrosecond;
  static constexpr uint64_t kRetryNs = 50 * kMillisecond;
  static constexpr uint64_t kLongestWaitNs = 2 * kSecond;
  static constexpr const char* kUnderMps = "under MPS they would count other processes' kernels too";
  static constexpr const char* kWindowTooShort =
      "a pause for it would have taken most of what was left of --duration";

  enum class RangeState : uint8_t { kNone, kOpen, kSpoiled };
  enum class WarmUp : uint8_t { kNotBegun, kWanted, kDone };
  struct Range {
    CUcontext context = nullptr;
    CUstream stream = nullptr;
    uint32_t thread = 0;
    RangeProfiler::Contents contents;  // empty until its launch comes
    bool has_held_timing = false;      // it was opened inside a timing, so it may be closed there
  };
  // One context's.
  struct Holding {
    std::unique_ptr<CounterLock> lock;
    std::unique_ptr<RangeProfiler> profiler;
    bool has_failed = false;
    uint64_t busy_ns = 0;  // for how long the last wait saw the GPU busy
  };

  static void postpone(CounterHistory& history);
  bool wants(const Submission& launch);
  [[nodiscard]] bool may_hold_for(const Submission& work) const;
  Entry enter_slowly(const Submission& work, uint32_t thread, bool is_wanted, bool is_sampled);
  void with_gate_closed(const std::function<void()>& work);
  bool wants_samples(const Submission& work);
  [[nodiscard]] bool wants_samples_before_timing(uint64_t at_ns) const;
  bool ends_sampling_for(const Configuration& configuration, uint64_t at_ns);
  [[nodiscard]] uint64_t wait_limit_for_repeat_ns() const;
  void tend_sampling();

  // The rest is for the thread that has closed the gate.
  [[nodiscard]] bool continues_range(const Submission& work) const;
  bool add_to_range(const Submission& work, bool is_wanted);
  bool measure(const Submission& launch);
  [[nodiscard]] bool fits_window(uint64_t hold_ns) const;
  [[nodiscard]] bool has_time_for(Preparation preparation) const;
  bool is_affordable(CounterHistory& history, Preparation preparation);
  [[nodiscard]] Preparation preparation_for(const Holding& holding, uint32_t counter_set) const;
  bool open_range(CUcontext context, const Device& device, uint32_t counter_set, uint64_t wait_limit_ns);
  bool close_range(uint64_t wait_limit_ns);
  void record(const RangeProfiler::Result& result, const RangeProfiler& profiler);
  bool read(CUcontext context, uint64_t wait_limit_ns);
  bool give_back(CUcontext context, uint64_t wait_limit_ns);
  void give_back_or_abandon(CUcontext context);
  bool may_count_on(const Device& device);
  bool take_lock(CUcontext context, const Device& device);
  void begin_sampling(CUcontext context, const Configuration* configuration);
  bool end_sampling(uint64_t wait_limit_ns);
  bool when_idle(CUcontext context, uint64_t wait_limit_ns, const std::function<void(Holding&)>& work);
  [[nodiscard]] uint64_t wait_limit_ns() const;
  void turn_off(const std::string& reason, wire::Note::Code code = wire::Note::OTHER_CAUSE);

  const Api& api_;
  Recording& recording_;
  void (*register_exit_handler_)();
  CounterBudget budget_;
  LaunchGate gate_;
  EventTimers timers_;
  KernelSampler sampler_;
  GpuSharing sharing_;
  std::atomic<bool> on_{true};
  std::atomic<RangeState> range_state_{RangeState::kNone};
  std::atomic<WarmUp> warm_up_{WarmUp::kNotBegun};
  std::atomic<bool> has_started_{false};
  std::atomic<bool> has_many_threads_{false};
  std::atomic<bool> has_noted_budget_{false};
  std::atomic<bool> has_noted_sampling_{false};
  std::atomic<bool> has_passed_over_timed_{false};
  std::atomic<bool> has_passed_over_samples_{false};
  std::atomic<bool> has_counted_full_grid_{false};
  // Since its last wait, the program has launched outside a timing what it has timed before.
  std::atomic<bool> is_warming_up_again_{false};
  std::atomic<const Kernel*> sampled_kernel_{nullptr};  // whose loop began this turn of sampling
  std::atomic<bool> expects_timed_launch_{true};        // that is to be measured
  std::atomic<uint64_t> last_range_ns_{0};              // 0 while no context holds the counters
  // The GPU whose counters another process last had. Asking costs system calls, so for a while no launch
  // does.
  std::atomic<const Device*> taken_device_{nullptr};
  std::atomic<uint64_t> taken_until_ns_{0};

  std::map<CUcontext, Holding> holdings_;
  Range range_;
  uint32_t unused_ranges_ = 0;  // that were opened ahead of a timing
};

}  // namespace warpwise::inject::cupti
