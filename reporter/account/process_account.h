#pragma once

#include "reporter/account/accountant.h"
#include "reporter/account/loops.h"

namespace warpwise::reporter::account {

// What the rows behind an account have.
struct Coverage {
  bool has_host_side = false;
  bool knows_pinned_memory = true;
  bool has_all_times = true;        // none of it is of the light mode, or of a log with no start times
  bool knows_communication = true;  // none of it is in a graph that was timed whole

  // Whether all of the time can be put down to the sites of its calls.
  [[nodiscard]] bool has_costs_by_site() const { return has_host_side && has_all_times; }
};

// What one file tells of one process's time.
struct Account {
  std::map<uint32_t, Window> windows;  // by the GPU's ordinal
  std::map<Anchor, StepTotals> loops;
  std::vector<SiteCost> site_costs;
  std::vector<std::string> range_names;
  std::map<uint64_t, std::string> kernel_names;  // by the configurations in the steps that are drawn
  uint64_t late_count = 0;
  Coverage coverage;
};

// Makes that from events that come only roughly in order. CUPTI keeps a buffer of records for each thread,
// and holds it back while any of its work is unfinished. So the latest events are held here, and sorted, and
// the rest are accounted for in chunks, in each of which the loops are found first.
class ProcessAccount {
 public:
  static constexpr size_t kHeldEvents = size_t{3} << 15;
  static constexpr size_t kChunkEvents = size_t{1} << 16;

  explicit ProcessAccount(size_t held_events = kHeldEvents, size_t chunk_events = kChunkEvents)
      : held_events_(held_events), chunk_events_(chunk_events) {}

  SiteCosts& site_costs() { return accountant_.site_costs(); }
  void keep_slices() { accountant_.keep_slices(); }
  SpanLog& spans() { return accountant_.spans(); }
  void add(const Event& event) {
    if (events_.size() == held_events_ + chunk_events_) [[unlikely]]
      account_for(chunk_events_);
    // Each table's rows are in order as a rule, so a step back in time begins the next table.
    if (events_.size() >= sorted_ + kShortestRun && event.start_ns < events_.back().start_ns) [[unlikely]]
      sort();
    events_.push_back(event);
  }
  Account finish();
  // What `finish` would give now.
  [[nodiscard]] Account snapshot() const;

 private:
  static constexpr size_t kShortestRun = 1024;

  void sort();
  std::vector<Work> work_in(size_t count);
  void account_for(size_t count, bool is_last = false);
  void begin_step(const Loop& loop, size_t step, uint32_t device, bool autotunes);
  void end_step(bool is_last);

  size_t held_events_;
  size_t chunk_events_;
  std::vector<Event> events_;
  size_t sorted_ = 0;
  Accountant accountant_;
  uint64_t last_graph_call_ns_ = 0;

  std::map<Anchor, StepTotals> loops_;
  std::optional<Anchor> ongoing_;
  // The step under way.
  std::optional<Anchor> loop_;
  uint32_t loop_device_ = 0;
  StepTotals::Stage stage_ = StepTotals::Stage::kSteady;
  bool autotunes_ = false;
  uint64_t step_call_ns_ = 0;
};

}  // namespace warpwise::reporter::account
