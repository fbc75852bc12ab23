#pragma once

#include <functional>
#include <ostream>

#include "formats/plan.h"
#include "reporter/model/summary.h"

namespace warpwise::reporter {

struct HtmlOptions {
  bool keeps_order = false;  // the user has sorted, so kernels are not ranked by their total time
  std::optional<formats::Plan> plan;
  std::string plan_path;
  std::string plan_warning;
};

// One self-contained page. The summary should have been read with charts and lines.
void write_html(const Summary& summary, const HtmlOptions& options, std::ostream& out);

// Throws InputError if the plan is another program's. Returns why its gains may not hold for this recording,
// if so.
std::string check_plan_fits(const formats::Plan& plan, const Summary& summary);

// The page around its data, which page/model.d.ts describes and `write_data` gives as pieces of JSON. `plain`
// is shown where scripts may not run.
using JsonSink = std::function<void(std::string_view)>;
void write_page(std::ostream& out, const std::string& title, const std::string& plain,
                const std::function<void(const JsonSink&)>& write_data);

}  // namespace warpwise::reporter
