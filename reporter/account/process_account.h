#pragma once

#include "reporter/account/accountant.h"
#include "reporter/account/loops.h"

namespace warpwise::reporter::account {

// What one file tells of one process's time.
struct Account {
  std::map<uint32_t, Window> windows;  // by the GPU's ordinal
  std::map<Anchor, StepTotals> loops;
  std::vector<Usage> usages;
  std::vector<std::string> range_names;
  std::map<uint64_t, std::string> kernel_names;  // by the configurations in the steps that are drawn
  uint64_t late_count = 0;
};

// Makes that from events that come only roughly in order. CUPTI keeps a buffer of records for each thread,
// and holds it back while any of its work is unfinished. So the latest events are held here, and sorted, and
// the rest are accounted for in stretches, in each of which the loops are found first.
class ProcessAccount {
 public:
  static constexpr size_t kHeldEvents = size_t{3} << 15;
  static constexpr size_t kStretchEvents = size_t{1} << 16;

  explicit ProcessAccount(size_t held_events = kHeldEvents, size_t stretch_events = kStretchEvents)
      : held_events_(held_events), stretch_events_(stretch_events) {}
  ProcessAccount(const ProcessAccount&) = delete;
  ProcessAccount& operator=(const ProcessAccount&) = delete;

  Usages& usages() { return usages_; }
  void keep_slices() { accountant_.keep_slices(); }
  SpanLog& spans() { return spans_; }
  void add(const Event& event) {
    if (events_.size() == held_events_ + stretch_events_) [[unlikely]]
      account_for(stretch_events_);
    events_.push_back(event);
  }
  // After each set of columns, whose rows are in order already as a rule.
  void sort();
  Account finish();

 private:
  std::vector<Work> work_in(size_t count);
  void account_for(size_t count, bool is_last = false);
  void begin_step(const Loop& loop, size_t step, uint32_t device);
  void end_step(bool is_last);

  size_t held_events_;
  size_t stretch_events_;
  std::vector<Event> events_;
  size_t sorted_ = 0;
  Usages usages_;
  SpanLog spans_;
  Accountant accountant_{usages_, spans_};
  uint64_t last_graph_call_ns_ = 0;

  std::map<Anchor, StepTotals> loops_;
  std::optional<Anchor> ongoing_;
  // The step under way.
  StepTotals* loop_ = nullptr;
  uint32_t loop_device_ = 0;
  bool is_warm_up_ = false;
};

}  // namespace warpwise::reporter::account
