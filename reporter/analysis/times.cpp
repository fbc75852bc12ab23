#include "reporter/analysis/times.h"
#include "reporter/analysis/step_timeline.h"

#include <algorithm>

namespace warpwise::reporter {
namespace {

using account::Account;

void append_window(account::Window& window, const account::Window& later) {
  window.parts += later.parts;
  if (later.start_ns < window.start_ns)
    std::tie(window.start_ns, window.held_before_ns) = std::pair(later.start_ns, later.held_before_ns);
  if (later.end_ns >= window.end_ns)
    std::tie(window.end_ns, window.held_after_ns) = std::pair(later.end_ns, later.held_after_ns);
}

// The time between two files is unknown. Where they overlap, each took the other's work for idle time.
void fit_to_window(account::Window& window) {
  uint64_t left_ns = window.end_ns - window.start_ns;
  for (const Part part : kParts) left_ns -= window.parts[part] = std::min(window.parts[part], left_ns);
  window.parts[Part::kUnknown] += left_ns;
}

std::vector<const Account*> in_order_of_time(const std::vector<Account>& accounts) {
  std::vector<const Account*> ordered;
  for (const Account& account : accounts) {
    if (!account.windows.empty()) ordered.push_back(&account);
  }
  std::ranges::stable_sort(ordered, {},
                           [](const Account* account) { return account->windows.begin()->second.start_ns; });
  return ordered;
}

void add_steps(GpuTime& time, const Recording::Process& process,
               const std::vector<const Account*>& accounts) {
  // A range's place is its file's own, and its name is the process's.
  std::map<std::tuple<std::string, uint32_t, uint32_t>, account::StepTotals> loops;
  std::map<const account::StepTotals*, const Account*> first_accounts;
  for (const Account* account : accounts) {
    for (const auto& [anchor, totals] : account->loops) {
      const auto [known, added] =
          loops.try_emplace({account->range_names[anchor.range], anchor.key, anchor.stride}, totals);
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
}

std::vector<LineCost> costs_of(const Recording::Process& process,
                               const std::vector<const Account*>& accounts) {
  std::vector<LineCost> costs;
  std::vector<uint64_t> longest_stalls_ns;
  std::map<std::pair<decltype(CallSite().place()), Action>, size_t> places;
  for (const Account* account : accounts) {
    for (const account::Usage& usage : account->usages) {
      const std::optional<CallSite> site = process.call_site(usage.site);
      const auto [known, added] =
          places.try_emplace({site.value_or(CallSite{}).place(), usage.action}, costs.size());
      if (added) {
        costs.push_back({site, usage.action});
        longest_stalls_ns.push_back(0);
      }
      LineCost& cost = costs[known->second];
      cost.all += usage.all;
      cost.steady += usage.steady;
      cost.steps = std::max(cost.steps, usage.steps);
      if (usage.longest_stall_ns <= longest_stalls_ns[known->second]) continue;
      longest_stalls_ns[known->second] = usage.longest_stall_ns;
      cost.stall_range = account->range_names[usage.stall_range];
      cost.stall_after = process.call_site(usage.stall_after);
    }
  }
  return costs;
}

LineTotal::Kind total_kind(Action action) {
  switch (action.kind) {
    case Action::kToDevice: return LineTotal::kToDevice;
    case Action::kToHost: return LineTotal::kToHost;
    case Action::kOtherCopy: return LineTotal::kOtherCopy;
    case Action::kWait: return LineTotal::kWait;
    case Action::kAllocation: return LineTotal::kAllocation;
    case Action::kLoad: return LineTotal::kLoad;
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
    if (total_kind(cost.action) == LineTotal::kHostCode) continue;
    LineTotal& line = line_of(total_kind(cost.action));
    line.count += cost.all.count;
    line.bytes += cost.all.bytes;
    line.copy_ns += cost.all.exposed_ns;
    line.idle_ns += timed.in_call_ns + timed.after_ns;
  }
  // Nearly every line has a little host code before it.
  const uint64_t least_host_ns = time.parts.value_or(Parts{}).own_ns() / 200;
  std::vector<LineTotal> totals;
  for (auto& [key, line] : lines) {
    if (line.count > 0 || line.idle_ns > least_host_ns) totals.push_back(std::move(line));
  }
  return totals;
}

// The run's clock is the collector's, so a process on another host may fall outside it.
void add_margins(GpuTime& time, const account::Window& window, const Recording::RunState& run) {
  if (!run.has_start || !run.run.wall_ns || window.start_ns < run.start_ns) return;
  const uint64_t startup_ns = window.start_ns - run.start_ns;
  if (window.end_ns - run.start_ns > *run.run.wall_ns) return;
  const uint64_t after_ns = *run.run.wall_ns - (window.end_ns - run.start_ns);
  time.startup = {startup_ns, std::min(window.held_before_ns, startup_ns)};
  time.after = {after_ns, std::min(window.held_after_ns, after_ns)};
}

}  // namespace

std::vector<GpuTime> times_of(const Recording& recording, const Recording::Process& process,
                              bool with_margins) {
  const std::vector<const Account*> accounts = in_order_of_time(process.accounts);
  std::map<uint32_t, account::Window> windows;
  for (const Account* account : accounts) {
    for (const auto& [ordinal, window] : account->windows) {
      if (const auto [known, added] = windows.try_emplace(ordinal, window); !added)
        append_window(known->second, window);
    }
  }
  std::vector<GpuTime> times;
  for (const auto& [ordinal, track] : process.tracks) {
    const auto window = windows.find(ordinal);
    if (process.has_all_times && window == windows.end()) continue;
    const wire::Process& facts = process.facts;
    GpuTime& time = times.emplace_back(GpuTime{process.run, facts.pid(),
                                               facts.has_rank() ? std::optional(facts.rank()) : std::nullopt,
                                               process_label(process), track.model, ordinal});
    if (!process.has_all_times) continue;
    fit_to_window(window->second);
    time.parts = window->second.parts;
    time.has_host_side = process.has_host_side;
    if (with_margins) add_margins(time, window->second, recording.runs[process.run]);
  }
  if (!process.has_all_times || times.empty()) return times;
  GpuTime& busiest = *std::ranges::max_element(times, {}, [](const GpuTime& time) {
    const Parts parts = time.parts.value_or(Parts{});
    return parts.total_ns() - parts.idle_ns();
  });
  add_steps(busiest, process, accounts);
  // A log may not say which copies are pinned, and lost launches would pass for idle time.
  const bool is_sound = process.facts.mode() != wire::MODE_LOG && process.knows_pinned_memory &&
                        process.launches.lost() <= process.launches.read / 100;
  if (!is_sound) return times;
  std::vector<LineCost> costs = costs_of(process, accounts);
  busiest.totals = totals_of(costs, busiest);
  if (process.run + 1 == recording.runs.size()) busiest.costs = std::move(costs);
  return times;
}

}  // namespace warpwise::reporter
