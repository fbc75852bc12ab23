#include "tuner/search/rules.h"

namespace warpwise::tuner {

std::vector<formats::Rule> rules_from(const std::vector<Strategy>& strategies, const Target& target,
                                      const std::string& code) {
  using formats::Evidence;
  const Observed& launch = target.costliest;
  std::vector<formats::Rule> rules;
  double best_speedup = 1;
  for (const Strategy& strategy : strategies) {
    if (strategy.is_abandoned || strategy.grids.empty()) continue;
    const auto winner = winner_of(strategy.finalists, strategy.original);
    if (!winner) continue;
    const double speedup =
        formats::Gain{strategy.finalists.at(strategy.original), strategy.finalists.at(*winner)}.speedup();
    if (speedup < best_speedup * kLeastGain) continue;
    best_speedup = speedup;
    formats::Rule rule{.kernel = launch.kernel,
                       .code = code,
                       .gpu = launch.gpu,
                       .block = launch.block,
                       .grids = strategy.grids,
                       .variant = *winner,
                       .source = launch.source};
    if (strategy.is_proved()) {
      rule.evidence = Evidence::kProved;
      rule.free_axes = strategy.free_axes;
      rule.variant.grid = {};
    } else {
      rule.dynamic_shared_bytes = launch.dynamic_shared_bytes;
      std::erase_if(rules, [](const formats::Rule& other) { return other.evidence == Evidence::kChecked; });
    }
    rules.insert(rules.begin(), rule);
  }
  return rules;
}

}  // namespace warpwise::tuner
