#pragma once

#include "reporter/analysis/account_feed.h"
#include "reporter/analysis/process_time.h"

namespace warpwise::reporter {

// Where each process's time went, and what follows from that for the user's lines and a job's ranks.
class TimeAnalysis {
 public:
  explicit TimeAnalysis(const ReadOptions& options) : keeps_slices_(options.with_charts) {}
  static bool is_wanted(const ReadOptions& options) { return options.with_time; }

  template <typename Row>
  requires requires(AccountFeed feed, Row row) { feed.add(row); }
  void add(Source& source, Rows<Row> rows) {
    AccountFeed& feed = feeds_.try_emplace(source.process, source, keeps_slices_).first->second;
    for (const Row& row : rows) feed.add(row);
  }
  void end(Source& source);
  void merge(TimeAnalysis& file, const Moves& moves);
  void snapshot(const Analyses& all, Summary& summary) const;
  struct IdleKey {
    uint32_t site = 0;
    wire::HostState state = wire::HOST_RUNNING;
    uint32_t native_site = 0;  // of the call that came after a sample of native code

    auto operator<=>(const IdleKey&) const = default;
  };
  struct IdleBySite {
    std::map<uint32_t, uint64_t> at_calls_ns;  // with all host code given to the CUDA call that follows it
    // With it given to the sites that were sampled in it. A CUDA call's site comes with HOST_RUNNING.
    std::map<IdleKey, uint64_t> idle_ns;
    uint64_t host_samples = 0;
  };
  // The idle time that each site has caused. Empty unless the process has the host's calls and all times.
  [[nodiscard]] std::optional<IdleBySite> idle_by_site(const Process& process) const;

 private:
  // `unfinished` keeps the account so far of a process that is still running.
  ProcessTime time_of(const Process& process, std::deque<account::Account>& unfinished) const;

  bool keeps_slices_;
  std::unordered_map<const Process*, AccountFeed> feeds_;
  std::unordered_map<const Process*, std::vector<account::Account>> accounts_;  // one for each file
};

}  // namespace warpwise::reporter
