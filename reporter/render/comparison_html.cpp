#include <sstream>

#include "reporter/render/comparison.h"
#include "reporter/render/html.h"
#include "reporter/render/html_json.h"

namespace warpwise::reporter {
namespace {

Json result_for_page(const compare::Result& result) {
  const compare::TimingResult& timing = result.timing;
  return known(
      {{"name", result.label()},
       {"fullName", result.name ? Json(result.name->full) : Json()},
       {"outcome", outcome_name(result.outcome)},
       {"verdict", result.verdict()},
       {"isNotable", result.is_notable()},
       {"baseNs", json_of(timing.base_ns)},
       {"newNs", json_of(timing.new_ns)},
       {"ratio", timing.ratio ? Json{timing.low, *timing.ratio, timing.high} : Json()},
       {"share", result.share},
       {"cause", result.cause()},
       {"contrasts", list_of(compare::contrasts(result.match), [](const compare::FigurePair& contrast) {
          return Json::array({contrast.label, contrast.base, contrast.changed});
        })}});
}

}  // namespace

std::string comparison_html(const compare::Comparison& comparison, const std::string& base,
                            const std::string& changed) {
  const std::string heading = comparison_heading(comparison);
  Json page = {{"kind", "comparison"},
               {"version", WARPWISE_VERSION},
               {"base", base},
               {"changed", changed},
               {"outcome", outcome_name(comparison.outcome)},
               {"heading", heading},
               {"threshold", comparison.precision.threshold},
               {"noiseFloor", comparison.precision.noise_floor},
               {"baseRuns", comparison.base_runs},
               {"newRuns", comparison.new_runs},
               {"ignored", comparison.ignored},
               {"notes", comparison.notes},
               {"run", list_of(comparison.run, result_for_page)}};
  if (comparison.total) page["total"] = result_for_page(*comparison.total);
  page["kernels"] = list_of(comparison.kernels, result_for_page);
  std::ostringstream text;
  write_page(text, "warpwise: " + heading, comparison_text(comparison, {}),
             [&](const JsonSink& write) { write(compact(page)); });
  return std::move(text).str();
}

}  // namespace warpwise::reporter
