#include <sstream>

#include "reporter/page/page_data.h"
#include "reporter/render/comparison.h"

namespace warpwise::reporter {
namespace {

void add_for_page(const compare::Result& result, Json& json) {
  json.update(
      {{"label", result.label()},
       {"isBaseSampled", result.is_base_sampled},
       {"isNewSampled", result.is_new_sampled},
       {"isNotable", result.is_notable()},
       {"contrasts", list_of(compare::contrasts(result.match), [](const compare::FigurePair& contrast) {
          return Json::array({contrast.label, contrast.base, contrast.changed});
        })}});
}

}  // namespace

std::string comparison_html(const compare::Comparison& comparison, const std::string& base,
                            const std::string& changed) {
  Json page = comparison_json(comparison, add_for_page);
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
