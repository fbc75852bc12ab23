#include "reporter/compare/memory.h"

#include <fmt/core.h>

#include "os/framework_module.h"
#include "reporter/model/units.h"
#include "reporter/names/memory_holder.h"

namespace warpwise::reporter::compare {
namespace {

// The driver allocates in pages of this size.
constexpr uint64_t kLeastRiseBytes = uint64_t{2} << 20;

using MemoryFigure = std::optional<uint64_t> (*)(const Memory&);
std::optional<uint64_t> peak_of(const Memory& memory) { return memory.peak_bytes(); }
std::optional<uint64_t> growth_of(const Memory& memory) { return memory.growth_bytes_per_step; }

// Of each run, the process and GPU with the largest figure, the least of those first. Empty unless all runs
// have one.
std::vector<const Memory*> worst_by_run(const Side& side, MemoryFigure figure) {
  std::vector<const Memory*> worst(side.runs.size());
  for (const Memory& memory : side.memory) {
    if (!memory.peak) return {};
    if (const Memory*& known = worst[memory.run];
        figure(memory) && (known == nullptr || figure(memory) > figure(*known)))
      known = &memory;
  }
  if (std::ranges::count(worst, nullptr) > 0) return {};
  std::ranges::sort(worst, {}, [&](const Memory* memory) { return figure(*memory); });
  return worst;
}

// The holder that has grown most, and by how much. An edit moves lines, so holders are paired within a
// function: first those of equal size, and then the others in order of size.
std::pair<const MemoryHolder*, uint64_t> most_grown(const MemoryPeak& before, const MemoryPeak& after) {
  const auto key_of = [](const MemoryHolder& holder) {
    const CallSite site = holder.site.value_or(CallSite{});
    return std::tuple(std::string(os::file_name(site.file)), site.function, holder.module, holder.operation);
  };
  std::map<decltype(key_of({})), std::multiset<uint64_t, std::greater<>>> unpaired;
  for (const MemoryHolder& holder : before.live) unpaired[key_of(holder)].insert(holder.bytes);
  std::vector<const MemoryHolder*> changed;
  for (const MemoryHolder& holder : after.live) {
    if (!unpaired[key_of(holder)].extract(holder.bytes)) changed.push_back(&holder);
  }
  std::pair<const MemoryHolder*, uint64_t> most;
  for (const MemoryHolder* holder : changed) {
    auto& sizes = unpaired[key_of(*holder)];
    const uint64_t earlier = sizes.empty() ? 0 : sizes.extract(sizes.begin()).value();
    if (holder->bytes > earlier + most.second) most = {holder, holder->bytes - earlier};
  }
  return most;
}

std::string from_largest(std::span<const MemoryHolder> holders) {
  return holders.empty() ? "" : ", most of all from " + holder_text(holders.front());
}

std::string from_fastest(const Memory& memory) {
  return memory.leaks.empty() ? "" : ", from " + holder_text(memory.leaks.front());
}

bool has_risen(uint64_t before, uint64_t after, double threshold) {
  return static_cast<double>(after) > static_cast<double>(before) * (1 + threshold);
}

void add_figure(Comparison& comparison, const char* figure, std::optional<Change> change) {
  Result& result = comparison.run.emplace_back(Result{.figure = figure});
  if (change) result.changes.push_back(std::move(*change));
  result.weigh_changes();
}

// Every new run must exceed every run of the base, since autotuning changes workspaces from run to run.
std::optional<Change> higher_peak(const MemoryPeak& before, const MemoryPeak& after, double threshold,
                                  Change::Level level) {
  const uint64_t from = before.account.live();
  const uint64_t to = after.account.live();
  if (!has_risen(from, to, threshold) || to - from < kLeastRiseBytes) return std::nullopt;
  const auto [holder, added] = most_grown(before, after);
  return Change{"memory",
                fmt::format("{} to {}{}", bytes_text(from), bytes_text(to),
                            holder == nullptr ? ""
                                              : fmt::format(", with {} more from {}", bytes_text(added),
                                                            holder_text(*holder))),
                level};
}

std::optional<Change> new_leak(const Memory& before, const Memory& after, double threshold,
                               Change::Level level) {
  const uint64_t from = growth_of(before).value_or(0);
  const uint64_t to = growth_of(after).value_or(0);
  if (after.leaks.empty() || !has_risen(from, to, threshold)) return std::nullopt;
  return Change{
      "leak", fmt::format("{} to {} a step{}", bytes_text(from), bytes_text(to), from_fastest(after)), level};
}

}  // namespace

void compare_memory(const Side& base, const Side& changed, Change::Level level, Comparison& comparison) {
  const double threshold = comparison.precision.threshold;
  const auto out_of_memory = std::ranges::find_if(changed.memory, &Memory::fatal_failure);
  if (out_of_memory != changed.memory.end() && !base.ran_out_of_memory()) {
    const MemoryHolder& request = out_of_memory->failures.back().request;
    add_figure(
        comparison, "out of memory",
        Change{"memory", fmt::format("{} asked for {}", holder_text(request), bytes_text(request.bytes)),
               Change::Level::kFailure});
  }
  auto before = worst_by_run(base, peak_of);
  auto after = worst_by_run(changed, peak_of);
  if (before.empty() || after.empty()) {
    if (!before.empty() || !after.empty())
      comparison.notes.push_back(fmt::format("memory is not compared, as the {} lacks its figures",
                                             before.empty() ? "base" : "new side"));
    return;
  }
  add_figure(comparison, "peak memory",
             higher_peak(before.back()->peak.value_or(MemoryPeak{}),
                         after.front()->peak.value_or(MemoryPeak{}), threshold, level));
  before = worst_by_run(base, growth_of);
  after = worst_by_run(changed, growth_of);
  if (!before.empty() && !after.empty())
    add_figure(comparison, "leaked memory", new_leak(*before.back(), *after.front(), threshold, level));
}

void check_memory(const Side& side, const Policy& policy, BudgetResult& result) {
  const auto check = [&](const char* key, std::optional<uint64_t> limit, MemoryFigure figure, auto cause_of) {
    if (!limit) return;
    ++result.budgets;
    const std::vector<const Memory*> worst = worst_by_run(side, figure);
    if (worst.empty())
      return result.unchecked.push_back(fmt::format("the recording lacks the figure for {}", key));
    if (const uint64_t bytes = figure(*worst.back()).value_or(0); bytes > *limit)
      result.breaches.push_back({nullptr,
                                 fmt::format("{} breaks {} = {}{}", bytes_text(bytes), key,
                                             bytes_text(*limit), cause_of(*worst.back())),
                                 "memory"});
  };
  check("max_peak_memory", policy.max_peak_bytes, peak_of, [](const Memory& memory) {
    return from_largest(holders_by_line(memory.peak.value_or(MemoryPeak{}).live));
  });
  check("max_growth", policy.max_growth_bytes, growth_of, from_fastest);
}

}  // namespace warpwise::reporter::compare
