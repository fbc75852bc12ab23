#include "reporter/analysis/process_time.h"

#include <algorithm>

#include "reporter/analysis/host_code.h"
#include "reporter/analysis/phases.h"
#include "reporter/model/units.h"

namespace warpwise::reporter {
namespace {

using account::Account;

void append_window(account::Window& window, const account::Window& later) {
  window.parts += later.parts;
  window.sampled += later.sampled;
  if (later.start_ns < window.start_ns)
    std::tie(window.start_ns, window.held_before_ns, window.sampled_before) =
        std::tie(later.start_ns, later.held_before_ns, later.sampled_before);
  if (later.end_ns >= window.end_ns)
    std::tie(window.end_ns, window.held_after_ns) = std::pair(later.end_ns, later.held_after_ns);
}

// The time between two files is unknown. Where they overlap, each took the other's work for idle time.
void fit_to_window(account::Window& window) {
  uint64_t left_ns = window.end_ns - window.start_ns;
  for (const TimePart part : kTimeParts)
    left_ns -= window.parts[part] = std::min(window.parts[part], left_ns);
  window.parts[TimePart::kUnknown] += left_ns;
  auto& [all_ns, exposed_ns] = window.parts.communication;
  all_ns = std::min(all_ns, window.parts[TimePart::kKernel]);
  exposed_ns = std::min(exposed_ns, all_ns);
}

std::vector<const Account*> in_order_of_time(std::vector<const Account*> ordered) {
  std::erase_if(ordered, [](const Account* account) { return account->windows.empty(); });
  std::ranges::stable_sort(ordered, {},
                           [](const Account* account) { return account->windows.begin()->second.start_ns; });
  return ordered;
}

std::string slice_name(const account::StepSlices::Slice& slice, const account::Account& account) {
  constexpr const char* kActions[] = {
      "launch", "graph launch",       "copy to the GPU", "copy to the host", "memset or other copy",
      "wait",   "allocation or free", "load of code",    "captured launch",  "host function"};
  if (slice.row == StepTimeline::Row::kIdle) return "";
  if (slice.part == TimePart::kKernel) return account.kernel_names.at(slice.detail);
  const bool is_copy = slice.operation.is_gpu_work() && !slice.operation.is_kernel();
  return kActions[slice.operation.kind] + (is_copy ? ", " + bytes_text(slice.detail) : "");
}

// Gives a step's slices their names and lines. Empty if it has none.
std::optional<StepTimeline> timeline_of(const account::StepRecord& step, const account::Account& account,
                                        const Process& process) {
  if (!step.slices) return std::nullopt;
  StepTimeline timeline{step.number, step.parts.total_ns(), {}, step.slices->is_cut};
  for (const account::StepSlices::Slice& slice : step.slices->slices)
    timeline.slices.push_back({slice.row, slice.part, slice.thread, slice.start_ns, slice.end_ns,
                               slice_name(slice, account), process.call_site(slice.site)});
  return timeline;
}

// A range's place is its file's own, and its name is the process's.
using LoopKey = std::tuple<std::string, uint32_t, uint32_t>;
LoopKey key_of_loop(const Account& account, const account::Anchor& anchor) {
  return {account.range_names[anchor.range], anchor.key, anchor.stride};
}

std::vector<PhaseSite> sites_beside(const LoopKey& loop, const std::vector<const Account*>& accounts) {
  std::map<std::pair<uint32_t, Operation>, uint64_t> steps;
  for (const Account* account : accounts) {
    for (const auto& [anchor, totals] : account->loops) {
      if (key_of_loop(*account, anchor) != loop) continue;
      for (uint32_t place = 0; const account::SiteCost& cost : account->site_costs)
        steps[{cost.site, cost.operation}] += totals.steps_with(place++);
    }
  }
  std::vector<PhaseSite> sites;
  for (const Account* account : accounts) {
    for (const account::SiteCost& cost : account->site_costs)
      sites.push_back({&cost, steps[{cost.site, cost.operation}]});
  }
  return sites;
}

void add_steps(GpuTime& time, const Process& process, const std::vector<const Account*>& accounts) {
  std::map<LoopKey, account::StepTotals> loops;
  std::map<const account::StepTotals*, const Account*> first_accounts;
  for (const Account* account : accounts) {
    for (const auto& [anchor, totals] : account->loops) {
      const auto [known, added] = loops.try_emplace(key_of_loop(*account, anchor), totals);
      if (!added) known->second.append(totals);
      first_accounts.try_emplace(&known->second, account);
      time.loops_ns += totals.steady_ns();
    }
  }
  const auto longest =
      std::ranges::max_element(loops, {}, [](const auto& loop) { return loop.second.steady_ns(); });
  if (longest == loops.end()) return;
  time.steps = longest->second.steps([&](uint32_t site) { return process.call_site(site); });
  if (!time.steps) return;
  time.steps->range = std::get<0>(longest->first);
  time.steps->timeline = timeline_of(longest->second.drawn(), *first_accounts.at(&longest->second), process);
  if (time.has_host_side)
    time.phases = find_phases(sites_beside(longest->first, accounts), time.steps->count, process);
}

std::vector<LineCost> costs_of(const Process& process, const std::vector<const Account*>& accounts) {
  std::vector<LineCost> costs;
  std::vector<uint64_t> longest_stalls_ns;
  std::vector<uint64_t> most_calls;
  std::map<std::pair<decltype(CallSite().place()), Operation>, size_t> places;
  std::map<size_t, SampleWeights> stall_samples;  // by the place in `costs`
  for (const Account* account : accounts) {
    std::vector<size_t> places_of_site_costs;
    for (const account::SiteCost& site_cost : account->site_costs) {
      const std::optional<CallSite> site = process.call_site(site_cost.site);
      const auto [known, added] =
          places.try_emplace({site.value_or(CallSite{}).place(), site_cost.operation}, costs.size());
      if (added) {
        costs.push_back({site, site_cost.operation});
        longest_stalls_ns.push_back(0);
        most_calls.push_back(0);
      }
      places_of_site_costs.push_back(known->second);
      LineCost& cost = costs[known->second];
      // A line that calls several functions is shown with the one that does this most often.
      if (site && !site->called.empty() && site_cost.all.count > most_calls[known->second])
        std::tie(cost.site, most_calls[known->second]) = std::pair(site, site_cost.all.count);
      cost.all += site_cost.all;
      cost.steady += site_cost.steady;
      cost.steps = std::max(cost.steps, site_cost.steps);
      if (site_cost.longest_stall_ns <= longest_stalls_ns[known->second]) continue;
      longest_stalls_ns[known->second] = site_cost.longest_stall_ns;
      cost.stall_range = account->range_names[site_cost.stall_range];
      cost.stall_after = process.call_site(site_cost.stall_after);
    }
    for (const auto& [ordinal, window] : account->windows) {
      for (const auto& [key, weight] : window.sampled.weights) {
        if (key.waiting.stalled != account::SampledHostCode::kNoStall)
          stall_samples[places_of_site_costs[key.waiting.stalled]][key] += weight;
      }
    }
  }
  for (const auto& [place, weights] : stall_samples)
    costs[place].stalled_by = main_activity(weights, process);
  return costs;
}

LineTotal::Kind total_kind(Operation operation) {
  switch (operation.kind) {
    case Operation::kToDevice: return LineTotal::kToDevice;
    case Operation::kToHost: return LineTotal::kToHost;
    case Operation::kOtherCopy: return LineTotal::kOtherCopy;
    case Operation::kWait: return LineTotal::kWait;
    case Operation::kAllocation: return LineTotal::kAllocation;
    case Operation::kLoad: return LineTotal::kLoad;
    default: return LineTotal::kHostCode;
  }
}

std::vector<LineTotal> totals_of(const std::vector<LineCost>& costs, const GpuTime& time) {
  std::map<std::pair<LineTotal::Kind, decltype(CallSite().place())>, LineTotal> lines;
  for (const LineCost& cost : costs) {
    const auto line_of = [&](LineTotal::Kind kind) -> LineTotal& {
      return lines.try_emplace({kind, cost.site.value_or(CallSite{}).place()}, LineTotal{kind, cost.site})
          .first->second;
    };
    const Cost& timed = time.steps ? cost.steady : cost.all;
    line_of(LineTotal::kHostCode).idle_ns += timed.overhead_ns + timed.stall_ns;
    if (total_kind(cost.operation) == LineTotal::kHostCode) continue;
    LineTotal& line = line_of(total_kind(cost.operation));
    line.count += cost.all.count;
    line.bytes += cost.all.bytes;
    line.copy_ns += cost.all.exposed_ns;
    line.idle_ns += timed.in_call_ns + timed.after_ns;
  }
  // Nearly every line has a little host code before it.
  const uint64_t least_host_ns = time.parts.value_or(TimeParts{}).own_ns() / 200;
  std::vector<LineTotal> totals;
  for (auto& [key, line] : lines) {
    if (line.count > 0 || line.idle_ns > least_host_ns) totals.push_back(std::move(line));
  }
  return totals;
}

// The run's clock is the collector's, so a process on another host may fall outside it.
void add_margins(GpuTime& time, const account::Window& window, const Recording::RunState& run,
                 const Process& process) {
  const wire::Process& facts = process.facts;
  if (!run.has_start || !run.run.wall_ns || window.start_ns < run.start_ns) return;
  const uint64_t startup_ns = window.start_ns - run.start_ns;
  if (window.end_ns - run.start_ns > *run.run.wall_ns) return;
  const uint64_t after_ns = *run.run.wall_ns - (window.end_ns - run.start_ns);
  time.startup = {startup_ns, std::min(window.held_before_ns, startup_ns), !facts.starts_late()};
  time.after = {after_ns, std::min(window.held_after_ns, after_ns), !facts.stops_early()};
  if (time.startup->is_recorded)
    time.startup_host = host_profile(window.sampled_before, startup_ns - time.startup->profiler_ns, process);
}

}  // namespace

account::Coverage ProcessTime::coverage() const {
  account::Coverage all{.has_all_times = process.has_start_times};
  for (const Account* account : accounts) {
    const account::Coverage& one = account->coverage;
    all = {all.has_host_side || one.has_host_side, all.knows_pinned_memory && one.knows_pinned_memory,
           all.has_all_times && one.has_all_times, all.knows_communication && one.knows_communication};
  }
  return all;
}

std::vector<GpuTime> ProcessTime::times(const Recording& recording, bool with_margins) const {
  const auto [has_host_side, knows_pinned_memory, has_all_times, knows_communication] = coverage();
  const std::vector<const Account*> ordered = in_order_of_time(accounts);
  std::map<uint32_t, account::Window> windows;
  for (const Account* account : ordered) {
    for (const auto& [ordinal, window] : account->windows) {
      if (const auto [known, added] = windows.try_emplace(ordinal, window); !added)
        append_window(known->second, window);
    }
  }
  std::vector<GpuTime> times;
  for (const auto& [ordinal, name] : process.gpu_names) {
    const auto window = windows.find(ordinal);
    if (has_all_times && window == windows.end()) continue;
    const wire::Process& facts = process.facts;
    GpuTime& time = times.emplace_back(GpuTime{process.run, facts.pid(),
                                               facts.has_rank() ? std::optional(facts.rank()) : std::nullopt,
                                               process.label(), name, ordinal});
    if (!has_all_times) continue;
    fit_to_window(window->second);
    time.parts = window->second.parts;
    time.has_host_side = has_host_side;
    time.knows_communication = knows_communication;
    time.host = host_profile(window->second.sampled, window->second.parts[TimePart::kHostCode], process);
    if (with_margins) add_margins(time, window->second, recording.runs[process.run], process);
  }
  if (!has_all_times || times.empty()) return times;
  GpuTime& busiest = *std::ranges::max_element(times, {}, [](const GpuTime& time) {
    const TimeParts parts = time.parts.value_or(TimeParts{});
    return parts.total_ns() - parts.idle_ns();
  });
  add_steps(busiest, process, ordered);
  // A log may not say which copies are pinned, and lost launches would pass for idle time.
  const bool is_sound =
      process.facts.mode() != wire::MODE_LOG && knows_pinned_memory &&
      process.progress.lost<proto::Launch>() <= process.progress.read<proto::Launch>() / 100;
  if (!is_sound) return times;
  std::vector<LineCost> costs = costs_of(process, ordered);
  busiest.totals = totals_of(costs, busiest);
  if (process.run + 1 == recording.runs.size()) busiest.costs = std::move(costs);
  return times;
}

}  // namespace warpwise::reporter
