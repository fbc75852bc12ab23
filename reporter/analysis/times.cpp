#include "reporter/analysis/times.h"

#include <fmt/core.h>

#include "reporter/analysis/host_code.h"
#include "reporter/analysis/lines.h"
#include "reporter/analysis/ranks.h"
#include "reporter/model/units.h"

namespace warpwise::reporter {
namespace {

void add_graph_notes(Summary& summary) {
  if (summary.has_sampled_graphs) {
    summary.notes.emplace_back(
        "graphs were timed whole, and their kernels in a sample of launches. All of a graph's time counts as "
        "kernel time, and its copies are counted but not timed");
    return;
  }
  // On an H100, tracing adds from 0.3 to 1.2 µs to each node.
  constexpr uint64_t kNodeCostNs = 1000;
  constexpr uint64_t kFewestNodes = 1000;
  constexpr uint64_t kHarmlessShareDivisor = 20;
  uint64_t nodes = 0;
  for (const Configuration& entry : summary.configurations) nodes += entry.graph_launches;
  uint64_t windows_ns = 0;
  for (const GpuTime& time : summary.times) windows_ns += time.parts.value_or(TimeParts{}).own_ns();
  if (summary.mode != Mode::kFull || nodes < kFewestNodes || windows_ns == 0 ||
      nodes * kNodeCostNs < windows_ns / kHarmlessShareDivisor)
    return;
  summary.notes.push_back(fmt::format(
      "timing each of {} kernels in graphs can add about a microsecond to each, which shows as idle time. "
      "`run --graphs sampled` avoids that",
      count_text(nodes)));
}

}  // namespace

void TimeAnalysis::end(Source& source) {
  if (auto ended = feeds_.extract(source.process))
    accounts_[source.process].push_back(ended.mapped().finish());
}

void TimeAnalysis::merge(TimeAnalysis& file, const Moves& moves) {
  for (auto& [process, accounts] : file.accounts_)
    std::ranges::move(accounts, std::back_inserter(accounts_[moves.processes.at(process)]));
}

ProcessTime TimeAnalysis::time_of(const Process& process, std::deque<account::Account>& unfinished) const {
  ProcessTime time{process};
  for (const account::Account& account : kept_for(accounts_, process)) time.accounts.push_back(&account);
  if (const auto feed = feeds_.find(&process); feed != feeds_.end())
    time.accounts.push_back(&unfinished.emplace_back(feed->second.snapshot()));
  return time;
}

std::optional<TimeAnalysis::IdleBySite> TimeAnalysis::idle_by_site(const Process& process) const {
  std::deque<account::Account> unfinished;
  const ProcessTime time = time_of(process, unfinished);
  if (!time.coverage().has_costs_by_site()) return std::nullopt;
  account::SampledHostCode sampled;
  for (const account::Account* account : time.accounts) {
    for (const auto& [ordinal, window] : account->windows) sampled += window.sampled;
  }
  IdleBySite idle;
  for (const auto& [key, time_ns] : share_out(sampled)) {
    idle.idle_ns[{key.site, key.state, key.waiting.native_site}] += time_ns;
    idle.host_samples += sampled.weights[key].samples;
  }
  for (const account::Account* account : time.accounts) {
    for (const account::SiteCost& cost : account->site_costs) {
      if (cost.all.idle_ns() > 0) idle.at_calls_ns[cost.site] += cost.all.idle_ns();
      const uint64_t idle_ns = cost.all.idle_ns() - (idle.host_samples > 0 ? cost.sampled_ns : 0);
      if (idle_ns > 0) idle.idle_ns[{cost.site, wire::HOST_RUNNING}] += idle_ns;
    }
  }
  return idle;
}

void TimeAnalysis::snapshot(const Analyses& all, Summary& summary) const {
  std::deque<account::Account> unfinished;
  std::vector<ProcessTime> processes;
  TimePlaces places;
  uint64_t late_count = 0;
  for (const Process* process : all.recording.ordered_processes()) {
    const ProcessTime& added = processes.emplace_back(time_of(*process, unfinished));
    for (GpuTime& time : added.times(all.recording, all.options.window.is_whole())) {
      if (time.parts && (time.steps || !places.contains(process))) places[process] = summary.times.size();
      summary.times.push_back(std::move(time));
    }
    for (const account::Account* account : added.accounts) late_count += account->late_count;
  }
  if (late_count > 0) {
    summary.notes.push_back(
        counted(late_count, "launch or copy was", "launches and copies were") +
        " recorded too long after the work around, so some of their time may count as idle");
  }
  add_graph_notes(summary);
  if (all.options.by_line) summary.lines = summarise_lines(all, processes);
  if (all.options.by_rank || has_ranks(all.recording))
    summary.ranks = summarise_ranks(all, summary.times, places);
}

}  // namespace warpwise::reporter
