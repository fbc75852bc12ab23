#include "reporter/import/ncu_metrics.h"

#include <re2/re2.h>

#include <algorithm>

#include "text/parse.h"

namespace warpwise::reporter::import {
namespace {

using Fraction = std::optional<double>;

// A figure of the cycles in which a unit was active overstates its load where most units had no work.
Fraction at_most(Fraction active, Fraction bound) {
  return active && bound ? std::min(active, bound) : active;
}

}  // namespace

void NcuMetrics::add(std::string name, std::string_view unit, std::string_view value) {
  // Two sections have a "Memory Throughput", and one is in bytes a second.
  if (name == "memory throughput" && unit != "%") return;
  if (!value.empty() && value != "n/a")
    values_.try_emplace(std::move(name), Value{std::string(unit), std::string(value)});
}

// The details page has these figures only in the words of its rules.
void NcuMetrics::add_rule(std::string_view name, std::string_view description) {
  static const RE2 pipeline(R"(^(.*?) is the highest-utilized pipeline \(([0-9.]+)%\))");
  static const RE2 excess(R"(excessive \w+ \((\d+)% of the total)");
  const std::string text(description);
  std::string unit;
  std::string percent;
  if (RE2::PartialMatch(text, pipeline, &unit, &percent))
    add(unit.starts_with("Tensor") || unit == "TC" ? "tensor pipeline"
        : unit == "Shared"                         ? "shared pipeline"
        : unit == "FP64"                           ? "fp64 pipeline"
                                                   : "other pipeline",
        "%", percent);
  if (RE2::PartialMatch(text, excess, &percent)) add(lower_case(name), "%", percent);
}

const NcuMetrics::Value* NcuMetrics::find(Aliases names) const {
  for (const std::string_view name : names) {
    if (const auto found = values_.find(name); found != values_.end()) return &found->second;
  }
  return nullptr;
}

std::string_view NcuMetrics::text(Aliases names) const {
  const Value* value = find(names);
  return value == nullptr ? std::string_view() : value->text;
}

std::optional<double> NcuMetrics::number(Aliases names) const {
  // The number of a metric's instances may follow it.
  const std::string_view value = text(names);
  return table_.number(value.substr(0, std::min(value.find(" {"), value.find(" ("))));
}

Fraction NcuMetrics::fraction(Aliases names) const {
  const auto percent = number(names);
  return percent ? Fraction(std::min(*percent / 100, 1.0)) : std::nullopt;
}

std::optional<double> NcuMetrics::time_ns(Aliases names) const {
  const auto value = number(names);
  return value ? Fraction(*value * unit_of_time(find(names)->unit)) : std::nullopt;
}

std::optional<double> NcuMetrics::bytes(Aliases names) const {
  const auto value = number(names);
  return value ? Fraction(*value * unit_of_size(find(names)->unit, 1000)) : std::nullopt;
}

bool NcuMetrics::has_rounded_sizes() const {
  return std::ranges::any_of(
      Aliases{"static shared memory per block", "dynamic shared memory per block",
              "launch__shared_mem_per_block_static", "launch__shared_mem_per_block_dynamic"},
      [&](std::string_view name) {
        const Value* value = find({name});
        return value != nullptr && value->unit.starts_with('K') &&
               value->text.size() - value->text.find_last_of(".,") <= 3;
      });
}

Fraction NcuMetrics::wasted_accesses(bool is_bound_by_l1) const {
  const auto above = [&](std::string_view actual, std::string_view ideal, std::string_view rule) {
    const auto made = number({actual});
    const auto needed = number({ideal});
    return made && needed && *made > 0 ? Fraction(std::max(1 - *needed / *made, 0.0)) : fraction({rule});
  };
  const Fraction global = above("memory_l2_theoretical_sectors_global",
                                "memory_l2_theoretical_sectors_global_ideal", "uncoalescedglobalaccess");
  const Fraction shared =
      above("memory_l1_wavefronts_shared", "memory_l1_wavefronts_shared_ideal", "uncoalescedsharedaccess");
  if (is_bound_by_l1) return std::max(global, shared);
  // Excess sectors that hit in L1 cost L2 and DRAM nothing.
  Fraction in_l2 = above("lts__t_sectors_srcunit_tex.sum", "memory_l2_theoretical_sectors_global_ideal", "");
  // The details page does not count the sectors that reach L2, but at least the misses do.
  if (const Fraction hits = fraction({"l1tex__t_sector_hit_rate.pct", "l1/tex hit rate"});
      !in_l2 && global && hits)
    in_l2 = *hits < *global ? 1 - (1 - *global) / (1 - *hits) : 0;
  return at_most(global, in_l2);
}

proto::Measurement NcuMetrics::measurement() const {
  const Fraction sm = fraction({"sm__throughput.avg.pct_of_peak_sustained_elapsed", "compute (sm) throughput",
                                "compute (sm) [%]", "sm [%]"});
  const Fraction memory = fraction({"gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
                                    "memory throughput", "memory [%]"});
  const Fraction dram = fraction({"dram__throughput.avg.pct_of_peak_sustained_elapsed",
                                  "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed", "dram throughput",
                                  "sol dram", "sol fb"});
  const Fraction l1 = at_most(fraction({"l1tex__throughput.avg.pct_of_peak_sustained_elapsed",
                                        "l1tex__throughput.avg.pct_of_peak_sustained_active",
                                        "l1/tex cache throughput", "sol l1/tex cache", "sol tex"}),
                              memory);
  const Fraction l2 = fraction(
      {"lts__throughput.avg.pct_of_peak_sustained_elapsed", "l2 cache throughput", "sol l2 cache", "sol l2"});
  Fraction issue = fraction({"sm__inst_executed.avg.pct_of_peak_sustained_elapsed",
                             "sm__issue_active.avg.pct_of_peak_sustained_elapsed"});
  // An SM has four schedulers.
  if (const auto ipc = number({"sm__inst_executed.avg.per_cycle_elapsed", "executed ipc elapsed"});
      ipc && !issue)
    issue = std::min(*ipc / 4, 1.0);
  const auto pipeline = [&](const std::string& name) {
    return at_most(
        fraction({name + ".avg.pct_of_peak_sustained_elapsed", name + ".avg.pct_of_peak_sustained_active"}),
        sm);
  };
  const Fraction tensor =
      std::max({pipeline("sm__pipe_tensor_cycles_active"), pipeline("sm__pipe_tensor_op_hmma_cycles_active"),
                at_most(fraction({"tensor pipeline"}), sm)});
  const Fraction doubles =
      std::max({pipeline("sm__pipe_fp64_cycles_active"), pipeline("sm__inst_executed_pipe_fp64"),
                at_most(fraction({"fp64 pipeline"}), sm)});
  const Fraction arithmetic =
      std::max({pipeline("sm__pipe_alu_cycles_active"), pipeline("sm__pipe_fma_cycles_active"),
                pipeline("sm__pipe_fmaheavy_cycles_active"), doubles, pipeline("sm__inst_executed_pipe_xu"),
                at_most(fraction({"other pipeline"}), sm)});

  return {
      {.achieved_occupancy =
           fraction({"sm__warps_active.avg.pct_of_peak_sustained_active", "achieved occupancy"}),
       .dram_throughput = dram,
       .issue_rate = issue,
       .tensor_throughput = tensor,
       .arithmetic_throughput = arithmetic,
       .cache_throughput = l1 && l2 ? std::max(l1, l2) : std::nullopt,
       // Atomics on one address keep one slice busy, which the mean would hide.
       .atomic_throughput = fraction({"lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed",
                                      "lts__d_atomic_input_cycles_active.avg.pct_of_peak_sustained_elapsed"}),
       .wasted_accesses = wasted_accesses(l1 >= std::max(dram, l2)),
       .sm_throughput = sm,
       .double_throughput = doubles}};
}

}  // namespace warpwise::reporter::import
