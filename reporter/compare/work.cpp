#include "reporter/compare/work.h"

#include <algorithm>
#include <cmath>

#include "reporter/compare/changes.h"
#include "reporter/compare/run_figures.h"

namespace warpwise::reporter::compare {
namespace {

// With no loop, the kernels' counts are all there is to go by.
constexpr double kEdgeShareWithoutSteps = 0.25;

// The amount of work in each run of both sides.
struct Amounts {
  std::vector<double> base;
  std::vector<double> changed;

  [[nodiscard]] double ratio() const { return mean_of(changed) / mean_of(base); }
  [[nodiscard]] double least() const { return std::min(std::ranges::min(base), std::ranges::min(changed)); }
  [[nodiscard]] double most() const { return std::max(std::ranges::max(base), std::ranges::max(changed)); }
};

// The launches of the kernel whose count has grown by the median ratio, with the kernels weighed by their
// time. Empty if none is in every run.
std::optional<Amounts> usual_launches(const std::vector<Match>& matches, size_t base_runs, size_t new_runs) {
  std::vector<std::pair<Amounts, double>> kernels;
  double all_ns = 0;
  for (const Match& match : matches) {
    const std::vector<uint64_t> before = launches_by_run(match.base, base_runs);
    const std::vector<uint64_t> after = launches_by_run(match.changed, new_runs);
    Amounts launches{{before.begin(), before.end()}, {after.begin(), after.end()}};
    if (launches.least() == 0) continue;
    double weight_ns = 1;
    for (const ConfigurationFigures* entry : match.base) weight_ns += entry->times.weight_ns();
    kernels.emplace_back(std::move(launches), weight_ns);
    all_ns += weight_ns;
  }
  std::ranges::stable_sort(kernels, {}, [](const auto& kernel) { return kernel.first.ratio(); });
  double below_ns = 0;
  for (const auto& [launches, weight_ns] : kernels) {
    if (2 * (below_ns += weight_ns) >= all_ns) return launches;
  }
  return std::nullopt;
}

// The steps, and the range that marks them. Empty unless all runs have a loop, with one range or none.
std::optional<std::pair<Amounts, std::string>> steps_in(const Side& base, const Side& changed) {
  Amounts steps;
  std::set<std::string> ranges;
  for (const auto& [side, counts] : {std::pair(&base, &steps.base), {&changed, &steps.changed}}) {
    for (const RunFigures& run : figures_by_run(*side)) {
      if (run.main == nullptr || !run.main->steps || run.main->steps->count == 0) return std::nullopt;
      counts->push_back(static_cast<double>(run.main->steps->count));
      ranges.insert(run.main->steps->range);
    }
  }
  return ranges.size() == 1 ? std::optional(std::pair(steps, *ranges.begin())) : std::nullopt;
}

}  // namespace

Work work_of(const Side& base, const Side& changed, const std::vector<Match>& matches) {
  Work work{.base_scales = RunTimes(base.runs.size(), 1), .new_scales = RunTimes(changed.runs.size(), 1)};
  std::optional<Amounts> amounts = usual_launches(matches, base.runs.size(), changed.runs.size());
  if (const auto found = steps_in(base, changed)) {
    const auto& [steps, range] = *found;
    const bool are_as_many = steps.least() == steps.most();
    // A loop that is found from its launches may be cut into other steps in another run.
    work.is_same_loop = !range.empty() || are_as_many ||
                        (amounts && std::abs(steps.ratio() / amounts->ratio() - 1) < kEdgeShareWithoutSteps);
    work.steps_differ = work.is_same_loop && !are_as_many;
    if (work.is_same_loop) amounts = steps;
  }
  // Other profilers are as a rule turned on for a few steps.
  const bool is_imported = base.mode == Mode::kImported || changed.mode == Mode::kImported;
  work.is_window = amounts && (base.is_window || changed.is_window || (is_imported && work.steps_differ));
  if (work.steps_differ)
    work.note = "the numbers of steps differ, so kernels are compared by their time a launch";
  if (!work.is_window || !amounts) return work;
  const auto scale_of = [&](double amount) { return mean_of(amounts->base) / amount; };
  std::ranges::transform(amounts->base, work.base_scales.begin(), scale_of);
  std::ranges::transform(amounts->changed, work.new_scales.begin(), scale_of);
  work.edge_share = std::max(2 / amounts->least(), work.is_same_loop ? 0 : kEdgeShareWithoutSteps);
  work.note = std::string(
                  "a side is a window of a run, so kernels are compared by their time a launch. Totals and "
                  "counts are scaled to the baseline's ") +
              (work.is_same_loop ? "steps" : "launches");
  return work;
}

void scale(std::vector<double>& values, const RunTimes& scales) {
  // A baseline of version 0.1.0 has only the mean of its runs' copies.
  for (size_t run = 0; run < values.size(); ++run)
    values[run] *= values.size() == scales.size() ? scales[run] : mean_of(scales);
}

}  // namespace warpwise::reporter::compare
