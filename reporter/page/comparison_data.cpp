#include <algorithm>
#include <sstream>

#include "reporter/names/distinct_names.h"
#include "reporter/page/page_data.h"
#include "reporter/render/comparison.h"

namespace warpwise::reporter {
namespace {

bool has_sampled_times(const compare::Configurations& side) {
  return std::ranges::any_of(side, [](const ConfigurationFigures* entry) {
    return entry->times.timing != Timing::kExact && entry->times.timing != Timing::kNone;
  });
}

// The light mode leaves a graph's kernels untimed, and adds samples of the whole graph to the total.
bool is_total_sampled(const compare::Comparison& comparison, compare::Configurations compare::Match::*side,
                      std::optional<double> compare::TimingResult::*time_ns) {
  constexpr double kRounding = 1.001;
  double kernels_ns = 0;
  bool has_untimed = false;
  for (const compare::Result& kernel : comparison.kernels) {
    if (has_sampled_times(kernel.match.*side)) return true;
    kernels_ns += (kernel.timing.*time_ns).value_or(0);
    for (const ConfigurationFigures* entry : kernel.match.*side)
      has_untimed = has_untimed || entry->times.timing == Timing::kNone;
  }
  return has_untimed && comparison.total && comparison.total->timing.*time_ns > kRounding * kernels_ns;
}

// Compiled code has a row for each architecture, so its labels differ already where its names are equal.
DistinctNames names_of_timed(const compare::Comparison& comparison) {
  std::vector<const KernelName*> names;
  for (const compare::Result& result : comparison.kernels) {
    if (result.architecture.empty()) names.push_back(result.name.get());
  }
  return DistinctNames(names);
}

void add_for_page(const compare::Result& result, const DistinctNames& names, Json& json) {
  json.update(
      {{"label", result.name && result.architecture.empty() ? names[*result.name] : result.label()},
       {"isBaseSampled", has_sampled_times(result.match.base)},
       {"isNewSampled", has_sampled_times(result.match.changed)},
       {"isNotable", result.is_notable()},
       {"contrasts", list_of(compare::contrasts(result.match), [](const compare::FigurePair& contrast) {
          return Json::array({contrast.label, contrast.base, contrast.changed});
        })}});
}

}  // namespace

std::string comparison_html(const compare::Comparison& comparison, const std::string& base,
                            const std::string& changed) {
  const DistinctNames names = names_of_timed(comparison);
  Json page = comparison_json(
      comparison, [&](const compare::Result& result, Json& json) { add_for_page(result, names, json); });
  if (comparison.total) {
    page["total"].update({{"isBaseSampled", is_total_sampled(comparison, &compare::Match::base,
                                                             &compare::TimingResult::base_ns)},
                          {"isNewSampled", is_total_sampled(comparison, &compare::Match::changed,
                                                            &compare::TimingResult::new_ns)}});
  }
  page.update({{"version", WARPWISE_VERSION},
               {"base", base},
               {"changed", changed},
               {"reason", comparison_reason(comparison)}});
  std::ostringstream text;
  write_page(text, "warpwise: " + comparison_heading(comparison), comparison_text(comparison, {}),
             [&](const JsonSink& write) { write(page_text(std::move(page))); });
  return std::move(text).str();
}

}  // namespace warpwise::reporter
