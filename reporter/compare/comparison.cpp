#include "reporter/compare/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "ingest/kernel_name.h"
#include "reporter/compare/budgets.h"
#include "reporter/compare/grown_lines.h"
#include "reporter/compare/memory.h"
#include "reporter/compare/renames.h"
#include "reporter/compare/whole_run.h"
#include "reporter/model/units.h"
#include "text/input_error.h"

namespace warpwise::reporter::compare {
namespace {

using Level = Change::Level;
using Presence = Result::Presence;

// A timestamp's step. A kernel of a microsecond can move by one from run to run.
constexpr double kClockStepNs = 32;
// Samples stand for launches that were not timed.
constexpr double kSampledNoiseFactor = 2;
// By so much a run's total may differ from the sum of its kernels.
constexpr double kRoundingShare = 0.001;

bool has_sampled_times(const Configurations& kernel) {
  return std::ranges::any_of(kernel, [](const ConfigurationFigures* entry) {
    return entry->times.timing != Timing::kExact && entry->times.timing != Timing::kNone;
  });
}

// A kernel's time in each run, added up in two ways.
struct KernelTimes {
  RunTimes totals;
  RunTimes by_medians;  // which one stalled launch cannot move
  std::vector<uint64_t> launches;
  bool is_sampled;

  KernelTimes(const Configurations& kernel, size_t runs)
      : totals(runs),
        by_medians(runs),
        launches(launches_by_run(kernel, runs)),
        is_sampled(has_sampled_times(kernel)) {
    for (const ConfigurationFigures* entry : kernel) {
      for (size_t run = 0; run < runs; ++run) {
        const Times& times = entry->times_by_run[run];
        const auto total_ns = static_cast<double>(times.total_ns.value_or(0));
        totals[run] += total_ns;
        by_medians[run] += times.median_ns
                               ? static_cast<double>(*times.median_ns) * static_cast<double>(times.launches)
                               : total_ns;
      }
    }
  }

  void divide_by_launches() {
    for (size_t run = 0; run < launches.size(); ++run) {
      totals[run] /= static_cast<double>(std::max<uint64_t>(launches[run], 1));
      by_medians[run] /= static_cast<double>(std::max<uint64_t>(launches[run], 1));
    }
  }
  void scale_by(const RunTimes& scales) {
    scale(totals, scales);
    scale(by_medians, scales);
  }
  [[nodiscard]] bool is_timed() const {
    return std::ranges::count(totals, 0.0) + std::ranges::count(by_medians, 0.0) == 0;
  }
};

template <typename Describe>
std::string difference(const Side& base, const Side& changed, const char* what, Describe describe) {
  std::set<std::string> names[2];
  for (const Device& device : base.devices) names[0].insert(describe(device.gpu));
  for (const Device& device : changed.devices) names[1].insert(describe(device.gpu));
  if (names[0] == names[1]) return "";
  return fmt::format("the {} differs: {} against {}", what, joined({names[0].begin(), names[0].end()}, ", "),
                     joined({names[1].begin(), names[1].end()}, ", "));
}

// How many kernels run at once, on average, while any does.
std::optional<double> overlap_of(const Side& side) {
  double summed_ns = 0;
  double busy_ns = 0;
  for (const Run& run : side.runs) summed_ns += static_cast<double>(run.gpu_ns.value_or(0));
  for (const GpuTime& time : side.times) {
    if (!time.parts) return {};
    busy_ns += static_cast<double>((*time.parts)[TimePart::kKernel]);
  }
  return busy_ns > 0 ? std::optional(summed_ns / busy_ns) : std::nullopt;
}

class Comparer {
 public:
  Comparer(const Side& base, const Side& changed, const Policy& policy)
      : base_(base), changed_(changed), policy_(policy) {
    comparison_ = {
        .precision = policy.precision, .base_runs = base.runs.size(), .new_runs = changed.runs.size()};
    why_no_exact_ = difference(base, changed, "compute capability", [](const Gpu& gpu) {
      return gpu.capability != 0 ? occupancy::capability_name(gpu.capability) : "unknown";
    });
    why_no_timing_ = difference(base, changed, "GPU", [](const Gpu& gpu) { return gpu.name; });
    if (why_no_timing_.empty()) why_no_timing_ = why_no_exact_;
    if (why_no_timing_.empty())
      why_no_timing_ =
          difference(base, changed, "number of SMs", [](const Gpu& gpu) { return std::to_string(gpu.sms); });
    is_across_tools_ = base.tools != changed.tools;
    if (why_no_timing_.empty() && (base.source() != changed.source() || base.mode == Mode::kMixed))
      why_no_timing_ = fmt::format("the recording modes are {} and {}", base.source(), changed.source());
    if (base.mode == Mode::kLight) comparison_.precision.noise_floor *= kSampledNoiseFactor;
    is_whole_ = base.complete && changed.complete;
  }

  Comparison judge() {
    std::vector<Match> matches = KernelMatcher().match(base_, changed_);
    if (is_across_tools_) pair_by_function_name(matches);
    pair_renamed(matches);
    if (std::ranges::none_of(
            matches, [](const Match& match) { return !match.base.empty() && !match.changed.empty(); })) {
      throw InputError("the two sides have no kernel in common. Are they recordings of the same program?");
    }
    work_ = work_of(base_, changed_, matches);
    comparison_.ignored =
        std::erase_if(matches, [&](const Match& match) { return policy_.ignores(*match.name()); });
    if (matches.empty())
      throw InputError("the configuration ignores every kernel, so there is nothing to compare");
    Match all;
    for (const Match& match : matches) {
      all.base.insert(all.base.end(), match.base.begin(), match.base.end());
      all.changed.insert(all.changed.end(), match.changed.begin(), match.changed.end());
    }
    base_total_ = with_graphs(all.base, base_);
    changed_total_ = with_graphs(all.changed, changed_);
    comparison_.precision.tests = 1 + std::ranges::count_if(matches, [&](const Match& match) {
                                    return share_of(match) >= policy_.min_share;
                                  });

    for (const Match& match : matches) comparison_.kernels.push_back(judge_kernel(match));
    judge_total();
    compare_whole_runs(base_, changed_, {policy_.min_share, why_no_timing_, comparison_.ignored > 0, work_},
                       comparison_);
    allow_for_overlap();
    compare_memory(base_, changed_, why_no_exact_.empty() ? Level::kFailure : Level::kUnsure, comparison_);
    add_rejections();
    add_budgets();
    conclude();
    return std::move(comparison_);
  }

 private:
  // The light mode times graphs whole, so their time is in a run's total and in no kernel's.
  static KernelTimes with_graphs(const Configurations& kept, const Side& side) {
    Configurations every;
    for (const ConfigurationFigures& entry : side.configurations) every.push_back(&entry);
    const KernelTimes of_kernels(every, side.runs.size());
    KernelTimes times(kept, side.runs.size());
    for (size_t run = 0; run < side.runs.size(); ++run) {
      const double graphs_ns =
          std::max(static_cast<double>(side.runs[run].gpu_ns.value_or(0)) - of_kernels.totals[run], 0.0);
      times.totals[run] += graphs_ns;
      times.by_medians[run] += graphs_ns;
      times.is_sampled = times.is_sampled || graphs_ns > kRoundingShare * of_kernels.totals[run];
    }
    return times;
  }

  [[nodiscard]] double share_of(const Match& match) const {
    const auto share = [](const Configurations& kernel, const KernelTimes& total) {
      return mean_of(KernelTimes(kernel, total.totals.size()).totals) / std::max(mean_of(total.totals), 1.0);
    };
    return std::max(share(match.base, base_total_), share(match.changed, changed_total_));
  }

  [[nodiscard]] TimingResult judge_times(const KernelTimes& before, const KernelTimes& after,
                                         Precision precision) const {
    if (!before.is_timed() || !after.is_timed()) return {.reason = "it has no time in some run"};
    TimingResult result = compare_times(before.totals, after.totals, precision);
    const bool medians_agree =
        compare_times(before.by_medians, after.by_medians, precision).verdict == result.verdict;
    if (!medians_agree && (result.verdict == Verdict::kSlower || result.verdict == Verdict::kFaster)) {
      result.reason = "its total moved and its median did not follow, as when a few launches are stalled";
    }
    if (!why_no_timing_.empty()) result.reason = why_no_timing_;
    if (!result.reason.empty()) result.verdict = Verdict::kUnsure;
    return result;
  }

  [[nodiscard]] Result judge_kernel(const Match& match) const {
    Result result{.name = match.name(), .match = match, .share = share_of(match)};
    KernelTimes before(match.base, base_.runs.size());
    KernelTimes after(match.changed, changed_.runs.size());
    result.is_base_sampled = before.is_sampled;
    result.is_new_sampled = after.is_sampled;
    if (match.base.empty() || match.changed.empty()) {
      result.presence = match.base.empty() ? Presence::kNew : Presence::kGone;
      if (const double time_ns = mean_of(match.base.empty() ? after.totals : before.totals); time_ns > 0) {
        (match.base.empty() ? result.timing.new_ns : result.timing.base_ns) = time_ns;
      }
      return result;
    }
    Precision precision = comparison_.precision;
    precision.threshold = policy_.threshold_for(*result.name);
    if (before.is_timed())
      precision.noise_floor =
          std::hypot(precision.noise_floor,
                     kClockStepNs / 2 * static_cast<double>(before.launches[0]) / before.totals[0]);
    result.timing = judge_times(before, after, precision);
    // In a whole run, only a smaller total excuses a change, or a launch that has become slower.
    const bool is_faster_in_all = result.timing.verdict == Verdict::kFaster;
    if (!is_whole_ || work_.is_window || work_.steps_differ) {
      before.divide_by_launches();
      after.divide_by_launches();
      result.timing = judge_times(before, after, precision);
    }
    const bool has_totals = is_whole_ && !work_.is_window;
    const bool is_faster = has_totals ? is_faster_in_all : result.timing.verdict == Verdict::kFaster;
    if (is_faster && result.timing.verdict == Verdict::kSlower) {
      result.timing.verdict = Verdict::kUnsure;
      result.timing.reason = "a launch is slower, but there are fewer, which take less time in all";
    }
    if (match.is_ambiguous) {
      result.timing.verdict = Verdict::kUnsure;
      result.changes = {{"match",
                         "several kernels have this name but for their numbers, and cannot be paired",
                         Level::kUnsure}};
      return result;
    }
    result.changes = exact_changes(match, work_);
    if (auto lines = result.timing.verdict == Verdict::kSlower ? grown_lines(match) : std::nullopt)
      result.changes.push_back(std::move(*lines));
    for (Change& change : result.changes) {
      if (policy_.gates.contains(change.gate)) change.level = Level::kFailure;
      if (change.level == Level::kShown) continue;
      if (!why_no_exact_.empty() || change.may_be_new_kernel ||
          (change.gate == "launches" && (!is_whole_ || is_across_tools_)))
        change.level = Level::kUnsure;
      if (is_faster) change.level = Level::kWarning;
    }
    if (match.paired_by.empty()) return result;
    // It may be another kernel altogether, so only its time can fail it.
    for (Change& change : result.changes) change.level = Level::kShown;
    result.changes.insert(result.changes.begin(),
                          {"match", fmt::format("taken to be {} renamed, as it has the same {}",
                                                match.base.front()->name->brief, match.paired_by)});
    return result;
  }

  void judge_total() {
    KernelTimes before = base_total_;
    KernelTimes after = changed_total_;
    before.scale_by(work_.base_scales);
    after.scale_by(work_.new_scales);
    Precision precision = comparison_.precision;
    // The share is a bound, and this its standard deviation.
    precision.noise_floor = std::hypot(precision.noise_floor, work_.edge_share / 5);
    Result& total = comparison_.total.emplace(Result{.figure = "total GPU time",
                                                     .share = 1,
                                                     .timing = judge_times(before, after, precision),
                                                     .is_base_sampled = before.is_sampled,
                                                     .is_new_sampled = after.is_sampled});
    if (!is_whole_) {
      total.timing.verdict = Verdict::kUnsure;
      total.timing.reason = "a side is incomplete, so kernels are compared by their time a launch";
    }
    const auto added_ns = [&](const Result& kernel) {
      const auto total_ns = [](const Configurations& configurations, const RunTimes& scales) {
        KernelTimes times(configurations, scales.size());
        times.scale_by(scales);
        return mean_of(times.totals);
      };
      return total_ns(kernel.match.changed, work_.new_scales) -
             total_ns(kernel.match.base, work_.base_scales);
    };
    if (total.timing.verdict == Verdict::kSlower) {
      comparison_.name_kernels();
      total.changes = {
          {"time", "most of all in " + std::ranges::max_element(comparison_.kernels, {}, added_ns)->label()}};
    }
  }

  // Kernels that share the GPU each last longer, so moving them to several streams adds to their times.
  void allow_for_overlap() {
    const auto before = overlap_of(base_);
    const auto after = overlap_of(changed_);
    const auto run_is = [&](Verdict verdict) {
      return std::ranges::any_of(comparison_.run, [&](const Result& check) {
        return check.figure != "copies" && check.timing.verdict == verdict;
      });
    };
    if (!before || !after || *after <= *before * (1 + comparison_.precision.threshold) ||
        !run_is(Verdict::kFaster) || run_is(Verdict::kSlower))
      return;
    const auto doubt = [](Result& result) {
      if (result.timing.verdict != Verdict::kSlower) return;
      result.timing.verdict = Verdict::kUnsure;
      result.timing.reason = "kernels overlap more, so each lasts longer; the run is faster";
      std::erase_if(result.changes, [](const Change& change) { return change.gate == "time"; });
    };
    doubt(comparison_.total.value());
    std::ranges::for_each(comparison_.kernels, doubt);
  }

  void add_change(const std::shared_ptr<const KernelName>& name, Change change) {
    if (result_at_.empty()) {
      for (size_t index = 0; index < comparison_.kernels.size(); ++index)
        result_at_[comparison_.kernels[index].name->mangled] = index;
    }
    const auto [at, added] = result_at_.try_emplace(name->mangled, comparison_.kernels.size());
    if (added) comparison_.kernels.push_back({.name = name, .presence = Presence::kNew});
    comparison_.kernels[at->second].changes.push_back(std::move(change));
  }

  // A kernel that no longer runs is faster too, so speed excuses nothing here.
  void add_rejections() {
    std::set<std::pair<std::string, std::optional<Dim3>>> known;
    for (const Rejection& rejection : base_.rejections)
      known.emplace(stable_name(*rejection.name), rejection.block);
    for (const Rejection& rejection : changed_.rejections) {
      if (policy_.ignores(*rejection.name) ||
          !known.emplace(stable_name(*rejection.name), rejection.block).second)
        continue;
      add_change(rejection.name, {"rejected",
                                  fmt::format("{} is rejected: {}", launch_text(rejection),
                                              rejection.reason.value_or(rejection.error)),
                                  why_no_exact_.empty() ? Level::kFailure : Level::kUnsure});
    }
  }

  void add_budgets() {
    const BudgetResult budgets = check_budgets(changed_, policy_);
    for (const Breach& breach : budgets.breaches) {
      const Change change{"budget", breach.text, Level::kFailure};
      if (breach.name) {
        add_change(breach.name, change);
      } else {
        comparison_.run.push_back(
            {.figure = breach.subject + "'s budget", .changes = {change}, .outcome = Outcome::kFail});
      }
    }
    comparison_.add_unchecked_budgets(budgets.unchecked);
  }

  void conclude(Result& result) const {
    if (result.presence == Presence::kBoth && result.share >= policy_.min_share) {
      if (result.timing.verdict == Verdict::kUnsure) result.outcome = Outcome::kUnsure;
      if (result.timing.verdict == Verdict::kSlower) result.outcome = Outcome::kFail;
    }
    result.weigh_changes();
  }

  void conclude() {
    conclude(comparison_.total.value());
    for (Result& result : comparison_.kernels) conclude(result);
    comparison_.conclude();
    auto& notes = comparison_.notes;
    if (!work_.note.empty()) notes.insert(notes.begin(), work_.note);
    for (const auto* lines : {&base_.why_incomplete, &changed_.why_incomplete, &base_.notes, &changed_.notes})
      notes.insert(notes.end(), lines->begin(), lines->end());
    if (!why_no_timing_.empty()) notes.push_back("the timing gates are unsure, because " + why_no_timing_);
    if (!why_no_exact_.empty()) notes.push_back("the exact gates are unsure, because " + why_no_exact_);
  }

  const Side& base_;
  const Side& changed_;
  const Policy& policy_;
  Comparison comparison_;
  Work work_;
  std::string why_no_timing_;
  std::string why_no_exact_;
  bool is_whole_ = true;
  bool is_across_tools_ = false;  // each may have recorded another part of the run
  KernelTimes base_total_{{}, 0};
  KernelTimes changed_total_{{}, 0};
  std::map<std::string_view, size_t> result_at_;
};

}  // namespace

Comparison compare_sides(const Side& base, const Side& changed, const Policy& policy) {
  return Comparer(base, changed, policy).judge();
}

}  // namespace warpwise::reporter::compare
