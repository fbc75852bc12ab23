#include "reporter/compare/budgets.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "reporter/compare/memory.h"
#include "reporter/compare/run_figures.h"
#include "reporter/model/units.h"

namespace warpwise::reporter::compare {
namespace {

using Entry = const ConfigurationFigures&;
using Value = std::optional<double>;

template <typename Number>
Value value_of(const std::optional<Number>& number) {
  return number ? Value(static_cast<double>(*number)) : std::nullopt;
}

std::string whole_text(double value) { return fmt::format("{}", value); }

struct Budget {
  enum class Kind : uint8_t { kAtLeast, kAtMost, kAtMostInAll };
  const char* key;
  Kind kind;
  Value (*limit)(const KernelPolicy&);
  Value (*figure)(Entry);
  std::string (*text)(double);
};

constexpr Budget kBudgets[] = {
    {"min_occupancy", Budget::Kind::kAtLeast, [](const KernelPolicy& policy) { return policy.min_occupancy; },
     [](Entry entry) { return entry.theoretical_occupancy; }, percent_text},
    {"max_registers", Budget::Kind::kAtMost,
     [](const KernelPolicy& policy) { return value_of(policy.max_registers); },
     [](Entry entry) { return value_of(entry.registers); }, whole_text},
    {"max_local_bytes", Budget::Kind::kAtMost,
     [](const KernelPolicy& policy) { return value_of(policy.max_local_bytes); },
     [](Entry entry) { return value_of(entry.local_bytes); }, whole_text},
    {"max_time", Budget::Kind::kAtMost,
     [](const KernelPolicy& policy) { return value_of(policy.max_time_ns); },
     [](Entry entry) { return value_of(entry.times.median_ns); }, duration_text},
    {"max_total_time", Budget::Kind::kAtMostInAll,
     [](const KernelPolicy& policy) { return value_of(policy.max_total_time_ns); },
     [](Entry entry) { return value_of(entry.times.total_ns); }, duration_text},
};

void check(const Budget& budget, double limit, const Configurations& kernel, size_t runs,
           BudgetResult& result) {
  const auto& name = kernel.front()->name;
  const bool at_least = budget.kind == Budget::Kind::kAtLeast;
  double worst = at_least ? 1 : 0;
  bool is_known = true;
  for (const ConfigurationFigures* entry : kernel) {
    const Value figure = budget.figure(*entry);
    is_known = is_known && figure;
    if (!figure) continue;
    if (budget.kind == Budget::Kind::kAtMostInAll) {
      worst += *figure / static_cast<double>(runs);
    } else {
      worst = at_least ? std::min(worst, *figure) : std::max(worst, *figure);
    }
  }
  if (at_least ? worst < limit - 1e-9 : worst > limit) {
    result.breaches.push_back(
        {name, fmt::format("{} breaks {} = {}", budget.text(worst), budget.key, budget.text(limit))});
  } else if (!is_known) {
    result.unchecked.push_back(
        fmt::format("the recording lacks the figure for {} of {}", budget.key, name->brief));
  }
}

struct StepBudget {
  const char* key;
  Value StepPolicy::*limit;
  Value (*figure)(const GpuTime&);
  std::string (*text)(double);
};

Value step_figure(const GpuTime& time, uint64_t Step::*figure) {
  return time.steps ? Value(static_cast<double>(time.steps->typical.*figure)) : std::nullopt;
}

// With no loop it is that of the window, unless that may be warpwise's own.
Value idle_share_of(const GpuTime& time) {
  if (!time.steps && !time.has_host_side) return std::nullopt;
  const TimeParts parts = time.steps ? time.steps->typical.parts : time.parts.value_or(TimeParts{});
  return static_cast<double>(parts.idle_ns() - parts[TimePart::kProfiler]) /
         std::max(static_cast<double>(parts.own_ns()), 1.0);
}

constexpr StepBudget kStepBudgets[] = {
    {"max_time", &StepPolicy::max_time_ns,
     [](const GpuTime& time) {
       return time.steps ? Value(static_cast<double>(time.steps->median_ns)) : std::nullopt;
     },
     duration_text},
    {"max_idle_share", &StepPolicy::max_idle_share, idle_share_of, percent_text},
    {"max_copies", &StepPolicy::max_copies,
     [](const GpuTime& time) { return step_figure(time, &Step::copies); }, whole_text},
    {"max_waits", &StepPolicy::max_waits,
     [](const GpuTime& time) { return time.has_host_side ? step_figure(time, &Step::waits) : std::nullopt; },
     whole_text},
};

BudgetResult check_step(const Side& side, const StepPolicy& policy) {
  BudgetResult result;
  const std::vector<RunFigures> runs = figures_by_run(side);
  for (const StepBudget& budget : kStepBudgets) {
    const Value limit = policy.*budget.limit;
    if (!limit) continue;
    ++result.budgets;
    std::vector<Value> figures;
    figures.reserve(runs.size());
    for (const RunFigures& run : runs)
      figures.push_back(run.main == nullptr ? std::nullopt : budget.figure(*run.main));
    const double median = median_of(figures, Middle::kUpper).value_or(0);
    if (!std::ranges::min(figures)) {
      result.unchecked.push_back(fmt::format("the recording lacks the figure for the step's {}", budget.key));
    } else if (median > *limit) {
      result.breaches.push_back(
          {nullptr, fmt::format("{} breaks {} = {}", budget.text(median), budget.key, budget.text(*limit))});
    }
  }
  return result;
}

}  // namespace

BudgetResult check_budgets(const Side& side, const Policy& policy) {
  BudgetResult result = check_step(side, policy.step);
  check_memory(side, policy, result);
  if (policy.kernels.empty()) return result;
  std::map<std::string_view, Configurations> kernels;
  for (const ConfigurationFigures& entry : side.configurations)
    kernels[entry.name->mangled].push_back(&entry);
  for (const KernelPolicy& table : policy.kernels) {
    if (std::ranges::none_of(kBudgets, [&](const Budget& budget) { return budget.limit(table).has_value(); }))
      continue;
    ++result.budgets;
    bool has_matched = false;
    for (const auto& [mangled, kernel] : kernels) {
      if (!table.pattern.matches(*kernel.front()->name)) continue;
      has_matched = true;
      if (policy.ignores(*kernel.front()->name)) continue;
      for (const Budget& budget : kBudgets) {
        if (const Value limit = budget.limit(table)) check(budget, *limit, kernel, side.runs.size(), result);
      }
    }
    if (!has_matched)
      result.unchecked.push_back(fmt::format("the budget for '{}' matches no kernel", table.pattern.text()));
  }
  return result;
}

}  // namespace warpwise::reporter::compare
