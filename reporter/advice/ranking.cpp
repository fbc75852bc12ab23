#include "reporter/advice/ranking.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace warpwise::reporter {
namespace {

constexpr double kWorthALine = 0.005;

}  // namespace

std::vector<RankedFinding> rank_advice(const Summary& summary, bool all) {
  std::map<std::tuple<std::string_view, std::optional<Dim3>, std::string_view>, RankedFinding> items;
  for (const Configuration& configuration : summary.configurations) {
    bool has_shape = false;
    for (const Finding& finding : configuration.findings) {
      // A launch can take only one new shape, and the first has most to gain.
      if (finding.shape && std::exchange(has_shape, true) && !all) continue;
      RankedFinding& item = finding.is_about_run
                                ? items[{"", std::nullopt, finding.code}]
                                : items[{configuration.name->mangled, configuration.block, finding.code}];
      if (item.finding == nullptr || finding.most_saved_of_run > item.finding->most_saved_of_run) {
        item = {&configuration, &finding, item.share};
      }
      item.share += finding.most_saved_host_ns
                        ? summary.share(static_cast<double>(*finding.most_saved_host_ns))
                        : finding.most_saved_of_run;
    }
  }
  std::vector<RankedFinding> ranked;
  for (const auto& [key, item] : items) {
    if (all || item.share >= kWorthALine) ranked.push_back(item);
  }
  std::ranges::stable_sort(ranked, std::greater(), &RankedFinding::share);
  return ranked;
}

}  // namespace warpwise::reporter
