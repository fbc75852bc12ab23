#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "reporter/advice/advise.h"
#include "reporter/advice/ranking.h"
#include "reporter/model/units.h"
#include "reporter/names/call_site.h"
#include "reporter/render/text.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kFew = 3;

std::string item_text(const RankedFinding& item, size_t number, const Terminal& terminal) {
  const Finding& finding = *item.finding;
  const bool is_about_run = finding.is_about_run;
  const std::string gain =
      finding.most_saved_host_ns
          ? duration_text(static_cast<double>(*finding.most_saved_host_ns)) + " of host time"
          : percent_text(item.share) + " of GPU time";
  std::string text = terminal.paragraph(
      fmt::format("{}. ", number),
      fmt::format("{}: saves at most {} [{}]",
                  is_about_run ? "The whole run" : launch_text(*item.configuration), gain, finding.code),
      Style::kBold);
  std::string body = finding_message(finding);
  if (const auto& site = item.configuration->call_site; site && !is_about_run)
    body += " From " + call_site_text(*site) + ".";
  return text + terminal.paragraph("   ", body);
}

}  // namespace

std::vector<std::string> why_little_advice(const Summary& summary) {
  double library_ns = 0;
  double saturated_ns = 0;
  for (const Configuration& entry : summary.configurations) {
    if (!entry.origin.library.empty()) {
      library_ns += entry.times.weight_ns();
    } else if (saturated_unit(entry)) {
      saturated_ns += entry.times.weight_ns();
    }
  }
  double graphs_ns = 0;
  for (const Graph& graph : summary.graphs) graphs_ns += graph.times.weight_ns();
  std::vector<std::string> texts;
  for (const auto& [part_ns, kind] :
       {std::pair(library_ns, "libraries' kernels, whose shapes are not yours to change"),
        {saturated_ns, "kernels near the peak of DRAM or the issue rate, which no shape speeds up"},
        {graphs_ns, "graphs, whose kernels the light mode cannot time or judge"}}) {
    if (summary.share(part_ns) >= 0.25)
      texts.push_back(fmt::format("{} of GPU time is in {}", percent_text(summary.share(part_ns)), kind));
  }
  return texts;
}

std::string finding_message(const Finding& finding) {
  return fmt::format("{}. {}.{}", finding.cause, finding.change,
                     finding.caution.empty() ? "" : " " + finding.caution + ".");
}

std::string advice_text(const Summary& summary, const TextOptions& options) {
  const Terminal& terminal = options.terminal;
  const std::vector<RankedFinding> items = rank_advice(summary, options.shows_details);
  std::string text =
      '\n' + terminal.paragraph("",
                                items.empty() ? "No advice: no change of launch looks worth trying."
                                              : "Advice, estimated from a model",
                                Style::kBold);
  const size_t shown = std::min(items.size(), options.top.value_or(options.shows_details ? 3 * kFew : kFew));
  for (size_t index = 0; index < shown; ++index) text += item_text(items[index], index + 1, terminal);
  if (shown < items.size())
    text += terminal.paragraph("", fmt::format("and {} more; --top N shows them.", items.size() - shown),
                               Style::kDim);
  for (const std::string& reason : why_little_advice(summary)) text += terminal.paragraph("", reason + ".");
  return text;
}

}  // namespace warpwise::reporter
