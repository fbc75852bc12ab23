#pragma once

#include "reporter/account/process_account.h"
#include "reporter/analysis/analysis.h"

namespace warpwise::reporter {

// Turns the rows of one source into the events of its account of time.
class AccountFeed {
 public:
  AccountFeed(Source& source, bool keeps_slices) : source_(&source) {
    if (keeps_slices) account_.keep_slices();
  }

  void add(const proto::Launch& launch);
  void add(const wire::GraphLaunch& graph);
  void add(const proto::Transfer& transfer);
  void add(const proto::Call& call);
  void add(const proto::Span& span);
  void add(const proto::HostSample& sample);
  // Each gives the account of the rows so far. After `snapshot`, more may be added.
  account::Account finish() { return completed(account_.finish()); }
  [[nodiscard]] account::Account snapshot() const { return completed(account_.snapshot()); }

 private:
  template <typename Row>
  void add_work(const Row& row, account::Event event, bool is_timed);
  void add_untimed(const account::Event& work, uint64_t call_ns);
  void add_replay(const proto::Launch& launch, uint32_t graph_launch, const KernelName* kernel);
  uint32_t site_cost_of(uint32_t site, Operation operation, const KernelName* kernel = nullptr);
  uint32_t range_of(uint32_t id);
  [[nodiscard]] account::Account completed(account::Account account) const;

  Source* source_;
  account::ProcessAccount account_;
  account::Coverage coverage_;
  std::unordered_map<uint32_t, uint32_t> ranges_;
  std::pair<uint32_t, uint32_t> last_range_;
  uint32_t site_cost_count_ = 0;
  bool expects_candidate_ = false;  // of an autotuner
};

}  // namespace warpwise::reporter
