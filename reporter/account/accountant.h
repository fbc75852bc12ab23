#pragma once

#include <map>

#include "reporter/account/blocking_calls.h"
#include "reporter/account/host_history.h"
#include "reporter/account/host_samples.h"
#include "reporter/account/span_log.h"
#include "reporter/account/step_totals.h"

namespace warpwise::reporter::account {

// One GPU's window.
struct Window {
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  TimeParts parts;
  uint64_t held_before_ns = 0;
  uint64_t held_after_ns = 0;
  SampledHostCode sampled;
  SampledHostCode sampled_before;
};

// Takes a process's events in order of their starts, and gives each instant of each GPU to one TimePart.
class Accountant {
 public:
  SiteCosts& site_costs() { return site_costs_; }
  SpanLog& spans() { return spans_; }
  // A copy must call this, or it would add slices to the original's step.
  void unshare_step() {
    if (step_.slices) step_.slices = std::make_shared<StepSlices>(*step_.slices);
  }

  // From now on each step has its slices.
  void keep_slices() { keeps_slices_ = true; }
  void add_host_event(const Event& event);
  // Accounts for its GPU's time until this work starts. `add_work` comes next.
  void reach(const Event& work);
  void add_work(const Event& work);
  // Also accounts for what is still running.
  std::map<uint32_t, Window> finish();

  // Returns the step that is under way, and begins one on this GPU.
  StepRecord take_step(uint32_t next_device);
  // The work that came after later work had been accounted for.
  [[nodiscard]] uint64_t late_count() const { return late_count_; }

 private:
  struct Gpu {
    Window window;  // it ends where the account has got to
    uint64_t kernels_end_ns = 0;
    uint64_t copies_end_ns = 0;
    uint64_t compute_end_ns = 0;  // These two divide the kernels between them.
    uint64_t communication_end_ns = 0;
    uint32_t kernel = 0;  // the site_costs of those that end last
    uint32_t copy = 0;
    bool has_step = false;          // the step under way is measured on it
    uint64_t unplaced_call_ns = 0;  // of a copy whose call has a length and no time
    // The first and the last call of the untimed work that may not have run yet.
    uint64_t first_untimed_ns = UINT64_MAX;
    uint64_t last_untimed_ns = 0;
  };
  // The idle time that `work` ends.
  struct Gap {
    Gpu& gpu;
    const Event& work;
    uint64_t interval_start_ns = 0;      // the end of the last call or pause before the part at hand
    uint64_t avoidable_ns = 0;           // by a host that was ahead
    std::optional<uint32_t> delayed_by;  // the site_cost of its last stall or load
  };

  void add_call(const Event& call);
  Gpu& gpu_of(const Event& work);
  [[nodiscard]] SampledHostCode samples_before(uint64_t time_ns) const;
  void add_part(Gpu& gpu, TimePart part, uint64_t duration_ns, uint32_t site = 0);
  void add_slices(const Event& event);
  void add_communication(Gpu& gpu, uint64_t from_ns, uint64_t to_ns);
  void run_until(Gpu& gpu, uint64_t time_ns);
  void explain_gap(Gpu& gpu, const Event& work);
  void explain_without_call(Gap& gap, uint64_t duration_ns);
  void explain_between_pauses(Gap& gap, uint64_t from_ns, uint64_t to_ns);
  void explain_by_thread(Gap& gap, uint64_t from_ns, uint64_t to_ns);
  void explain_before_call(Gap& gap, uint64_t from_ns, uint64_t to_ns);
  void add_call_time(Gap& gap, uint32_t site_cost, uint64_t from_ns, uint64_t to_ns);
  // For a time in which the thread could do nothing but wait. Returns how much of it is left.
  uint64_t add_host_functions(Gap& gap, uint64_t from_ns, uint64_t to_ns);
  void add_host_code(Gap& gap, uint64_t from_ns, uint64_t to_ns, uint32_t next_site_cost);
  void add_samples(Gap& gap, uint64_t from_ns, uint64_t to_ns, uint32_t site_cost, bool is_stall);
  void forget_what_is_past();

  SiteCosts site_costs_;
  SpanLog spans_;
  std::map<uint32_t, Gpu> gpus_;
  HostHistory history_;
  SampleLog samples_;
  BlockingCalls blocking_;
  uint64_t last_call_end_ns_ = 0;  // of the work so far, by any thread
  uint64_t events_ = 0;
  uint64_t late_count_ = 0;
  bool keeps_slices_ = false;
  bool has_kernel_since_copy_ = false;
  uint64_t gap_explained_to_ns_ = 0;
  uint64_t last_drawn_call_ns_ = 0;
  StepRecord step_;
};

}  // namespace warpwise::reporter::account
