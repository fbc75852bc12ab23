#include "os/framework_module.h"
#include "reporter/view/report.h"
#include "text/plain_text.h"

namespace warpwise::reporter {

Section phases_section(const Summary& summary, const ViewOptions& options) {
  constexpr size_t kScreenPhases = 4;
  const GpuTime* time = summary.main_time();
  if (time == nullptr || time->phases.empty() || options.by == Grouping::kRank || options.shows_details)
    return {};
  const auto window_ns = static_cast<double>(time->parts.value_or(TimeParts{}).own_ns());
  const size_t shown = options.shown(time->phases.size(), kScreenPhases);
  Table table{{{"Phase"},
               {"File", Table::kWide},
               {"Runs"},
               {"Time"},
               {"Share"},
               {"Kernel time", Table::kWide},
               {"Launches", Table::kWide}}};
  for (const Phase& phase : std::span(time->phases).first(shown)) {
    std::string name = fitted(phase.name, options.width(44));
    if (phase.is_steps) name += name.empty() ? "The steps" : " (the steps)";
    table.rows.push_back({{Cell::name(std::move(name)),
                           {fitted(os::file_name(phase.file), options.width(26))},
                           Cell::count(phase.runs),
                           Cell::duration(phase.window_ns),
                           Cell::share(static_cast<double>(phase.window_ns) / std::max(window_ns, 1.0)),
                           Cell::duration(phase.gpu_ns),
                           Cell::count(phase.launches)}});
  }
  Section section{"phases", "Phases", {std::move(table)}};
  if (shown < time->phases.size())
    section.say(options.and_more(counted(time->phases.size() - shown, "more phase")), Style::kDim);
  return section;
}

}  // namespace warpwise::reporter
