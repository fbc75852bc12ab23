#include "reporter/compare/whole_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reporter/compare/call_counts.h"
#include "reporter/compare/periods.h"
#include "reporter/model/units.h"
#include "reporter/names/call_site.h"

namespace warpwise::reporter::compare {
namespace {

using Runs = std::vector<RunFigures>;

// How much time outside kernels varies from run to run, as standard deviations. docs/measurements.md has the
// figures. A median step leaves out the stalls that a sum keeps.
constexpr double kStepHostNoise = 0.04;
constexpr double kSummedHostNoise = 0.15;

// The timings here share half as many false alarms as the kernels do.
constexpr size_t kTestsOfRun = 6;

class RunComparer {
 public:
  RunComparer(const Side& base, const Side& changed, const RunConditions& conditions, Comparison& comparison)
      : base_(base),
        changed_(changed),
        before_(figures_by_run(base)),
        after_(figures_by_run(changed)),
        conditions_(conditions),
        comparison_(comparison) {}

  void compare() {
    if (base_.is_sampled() || changed_.is_sampled())
      return lacks("the step, copies, waits and allocations", "a side is of the light mode");
    if (base_.has_sampled_graphs != changed_.has_sampled_graphs)
      return lacks("the step, copies, waits and allocations", "only one side has sampled graphs");
    if (!base_.complete || !changed_.complete)
      return lacks("the step, copies, waits and allocations", "a side is incomplete");
    const bool has_loop = conditions_.work.is_same_loop;
    has_lines_ = every_run([](const RunFigures& run) { return run.has_lines; });
    has_host_side_ = every_run([](const RunFigures& run) { return run.has_host_side; });
    whole_ns_ = whole_time_ns();

    if (has_loop) add_period("a typical step", steps_of(before_), steps_of(after_), kStepHostNoise);
    if (has_loop && has_host_side_ && comparison_.run.back().outcome != Outcome::kFail) add_host_code();
    if (has_host_side_ && !conditions_.work.is_window)
      add_period("first to last GPU work", windows_of(before_, has_loop), windows_of(after_, has_loop),
                 kSummedHostNoise);
    is_faster_ = !comparison_.run.empty() && comparison_.run.back().timing.verdict == Verdict::kFaster;
    add_copies();
    if (!has_host_side_) {
      return lacks(has_loop ? "the time from first to last GPU work, waits and allocations"
                            : "the step, the time from first to last GPU work, waits and allocations",
                   "a side lacks the host's calls. `warpwise run` records them");
    }
    if (!has_loop &&
        std::ranges::any_of(before_, [](const RunFigures& run) { return run.main->steps.has_value(); }))
      lacks("steps", "the runs do not all have the same loop");
    for (const LineTotal::Kind kind : {LineTotal::kWait, LineTotal::kAllocation}) {
      Result result{.figure = std::string(calls_name(kind))};
      add_calls(result, kind);
      add(std::move(result));
    }
  }

 private:
  template <typename Holds>
  [[nodiscard]] bool every_run(const Holds& holds) const {
    return std::ranges::all_of(before_, holds) && std::ranges::all_of(after_, holds);
  }

  void lacks(std::string_view what, std::string_view why) {
    comparison_.notes.push_back(fmt::format("{} are not compared, as {}", what, why));
  }

  // Without the host's side a window may be mostly warpwise's own time, so only what the GPU did is counted.
  [[nodiscard]] double whole_time_ns() const {
    double sum_ns = 0;
    for (size_t run = 0; run < before_.size(); ++run)
      sum_ns +=
          has_host_side_ ? before_[run].windows_ns : static_cast<double>(base_.runs[run].gpu_ns.value_or(0));
    if (!has_host_side_) {
      for (const Transfers& total : base_.transfers)
        sum_ns += static_cast<double>(total.total_ns.value_or(0));
    }
    return std::max(sum_ns / static_cast<double>(before_.size()), 1.0);
  }

  [[nodiscard]] TimingResult judge(const RunTimes& before, const RunTimes& after, double host_noise) const {
    Precision precision = comparison_.precision;
    precision.tests = kTestsOfRun;
    precision.noise_floor = std::hypot(precision.noise_floor, host_noise);
    TimingResult timing = compare_times(before, after, precision);
    if (conditions_.why_no_timing.empty()) return timing;
    timing.verdict = Verdict::kUnsure;
    timing.reason = conditions_.why_no_timing;
    return timing;
  }

  // With one run a side, the host's noise can hardly ever rule a slowdown out. So only a ratio past the
  // threshold makes the comparison unsure.
  [[nodiscard]] Outcome outcome_of(const TimingResult& timing) const {
    if (timing.verdict == Verdict::kSlower) return Outcome::kFail;
    return timing.verdict == Verdict::kUnsure && timing.ratio > 1 + comparison_.precision.threshold
               ? Outcome::kUnsure
               : Outcome::kPass;
  }

  void add(Result result) {
    result.weigh_changes();
    comparison_.run.push_back(std::move(result));
  }

  // It is shown only where it finds what the typical step did not.
  void add_host_code() {
    if (!every_run([](const RunFigures& run) { return run.main->steps->least_host_code_ns.has_value(); }))
      return;
    const Periods before = undisturbed_steps_of(before_);
    Periods after = undisturbed_steps_of(after_);
    after.leave_out_kernels_growth(before);
    const double noise = kStepHostNoise * std::max(before.host_share(), after.host_share());
    const TimingResult timing = judge_period(before, after, noise);
    if (timing.verdict != Verdict::kSlower) return;
    Result result{.figure = "an undisturbed step", .share = 1, .timing = timing};
    result.outcome = Outcome::kFail;
    result.changes = {{"time", cause_outside_kernels()}};
    add(std::move(result));
  }

  [[nodiscard]] TimingResult judge_period(const Periods& before, const Periods& after,
                                          double host_noise) const {
    TimingResult timing = judge(before.all_ns, after.all_ns, host_noise);
    if (timing.verdict != Verdict::kSlower) return timing;
    timing.reason =
        sign_of_busy_host(before, after, comparison_.precision.threshold, has_more_waits(before_, after_));
    if (!timing.reason.empty()) timing.verdict = Verdict::kUnsure;
    return timing;
  }

  void add_period(const char* figure, const Periods& before, Periods after, double host_noise) {
    const double noise = host_noise * std::max(before.host_share(), after.host_share());
    const double in_kernels_ns = mean_of(after.kernels_ns) - mean_of(before.kernels_ns);
    // The kernels that are not ignored have gates of their own.
    if (conditions_.ignores_kernels) after.leave_out_kernels_growth(before);
    Result result{.figure = figure, .share = 1, .timing = judge_period(before, after, noise)};
    result.outcome = outcome_of(result.timing);
    // The step has given the cause.
    const bool is_explained = !comparison_.run.empty() && comparison_.run.back().outcome == Outcome::kFail;
    if (result.outcome == Outcome::kFail && !is_explained) {
      const bool is_in_kernels =
          !conditions_.ignores_kernels && 2 * in_kernels_ns > mean_of(after.all_ns) - mean_of(before.all_ns);
      result.changes = {{"time", is_in_kernels ? cause_in_kernels(before, after) : cause_outside_kernels()}};
    }
    add(std::move(result));
  }

  [[nodiscard]] std::string cause_in_kernels(const Periods& before, const Periods& after) const {
    const auto growth_ns = [&](RunTimes Periods::*part) {
      return mean_of(after.*part) - mean_of(before.*part);
    };
    const double exposed_ns = growth_ns(&Periods::exposed_ns);
    if (!every_run([](const RunFigures& run) { return run.main->knows_communication; }) ||
        2 * exposed_ns <= growth_ns(&Periods::kernels_ns))
      return "most of all in kernels";
    return fmt::format("most of all {}, with {} more of exposed communication",
                       2 * growth_ns(&Periods::communication_ns) < exposed_ns ? "for lost overlap"
                                                                              : "in longer communication",
                       duration_text(exposed_ns));
  }

  [[nodiscard]] std::string cause_outside_kernels() const {
    LineGrowth most;
    double most_weight = 0;
    for (size_t kind = 0; kind < LineTotal::kNames.size(); ++kind) {
      const LineGrowth growth = most_grown_line(before_, after_, static_cast<LineTotal::Kind>(kind));
      // The idle time that follows a call is host code too. A new call is what can be removed, but one that
      // was there before is not to blame for the code after it.
      const double weight = growth.added_ns * (growth.has_more_calls          ? 2
                                               : kind == LineTotal::kHostCode ? 1.5
                                                                              : 1);
      if (weight > most_weight) std::tie(most, most_weight) = std::pair(growth, weight);
    }
    if (most.line == nullptr || (!has_host_side_ && !most.line->is_copy()))
      return "most of all outside kernels";
    return fmt::format("most of all in {}{}, where a run spends {} more", calls_name(most.line->kind),
                       !most.line->site ? ""
                                        : (most.line->kind == LineTotal::kHostCode ? " before " : " at ") +
                                              line_text(*most.line->site),
                       duration_text(most.added_ns));
  }

  [[nodiscard]] std::pair<CallCounts, CallCounts> counts_of(LineTotal::Kind kind, bool with_idle_time) const {
    std::pair counts = has_lines_ ? std::pair(CallCounts(before_, kind, with_idle_time),
                                              CallCounts(after_, kind, with_idle_time))
                                  : std::pair(CallCounts(base_, kind), CallCounts(changed_, kind));
    counts.first.scale_by(conditions_.work.base_scales);
    counts.second.scale_by(conditions_.work.new_scales);
    return counts;
  }

  void add_calls(Result& result, LineTotal::Kind kind) const {
    const auto [before, after] = counts_of(kind, has_host_side_);
    result.share += std::min(std::max(mean_of(before.times_ns), mean_of(after.times_ns)) /
                                 std::max(whole_ns_, after_.front().windows_ns),
                             1.0);
    std::optional<Change> change =
        call_growth(before, after, kind, conditions_.min_share * whole_ns_, comparison_.precision.noise_floor,
                    conditions_.work.edge_share);
    if (!change) return;
    if (const LineTotal* line = most_grown_line(before_, after_, kind).line; line != nullptr && line->site)
      change->text += ", from " + line_text(*line->site);
    if (change->level != Change::Level::kShown && base_.source() != changed_.source())
      change->level = Change::Level::kUnsure;
    if (change->level != Change::Level::kShown && is_faster_) change->level = Change::Level::kWarning;
    result.changes.push_back(std::move(*change));
  }

  void add_copies() {
    Result result{.figure = "copies"};
    RunTimes times_ns[2];
    for (const LineTotal::Kind kind : {LineTotal::kToDevice, LineTotal::kToHost, LineTotal::kOtherCopy}) {
      add_calls(result, kind);
      const auto [before, after] = counts_of(kind, false);
      for (const auto& [sum, part] :
           {std::pair(&times_ns[0], &before.times_ns), {&times_ns[1], &after.times_ns}}) {
        sum->resize(part->size());
        std::ranges::transform(*sum, *part, sum->begin(), std::plus());
      }
    }
    if (std::ranges::min(times_ns[0]) > 0 && std::ranges::min(times_ns[1]) > 0) {
      result.timing = judge(times_ns[0], times_ns[1], kSummedHostNoise);
      const bool is_material =
          mean_of(times_ns[1]) - mean_of(times_ns[0]) > comparison_.precision.threshold * whole_ns_;
      if (is_material && !is_faster_ && result.timing.verdict == Verdict::kSlower)
        result.outcome = Outcome::kFail;
      if (result.outcome == Outcome::kFail && result.changes.empty())
        result.changes = {
            {"time", "as many as before take longer, as from pageable memory, or overlap kernels less"}};
    }
    add(std::move(result));
  }

  const Side& base_;
  const Side& changed_;
  const Runs before_;
  const Runs after_;
  const RunConditions& conditions_;
  Comparison& comparison_;
  bool has_lines_ = false;
  bool has_host_side_ = false;
  bool is_faster_ = false;
  double whole_ns_ = 1;
};

}  // namespace

void compare_whole_runs(const Side& base, const Side& changed, const RunConditions& conditions,
                        Comparison& comparison) {
  RunComparer(base, changed, conditions, comparison).compare();
}

}  // namespace warpwise::reporter::compare
