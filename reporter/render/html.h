#pragma once

#include "formats/plan.h"
#include "reporter/model/summary.h"

namespace warpwise::reporter {

struct HtmlOptions {
  bool keeps_order = false;  // the user has sorted, so kernels are not ranked by their total time
  std::optional<formats::Plan> plan;
  std::string plan_path;
};

// One self-contained page. The summary should have been read with charts.
std::string render_html(const Summary& summary, const HtmlOptions& options);

// The page around `json`, which page/model.d.ts describes. `plain` is shown where scripts may not run.
std::string html_page(const std::string& title, const std::string& json, const std::string& plain);

}  // namespace warpwise::reporter
