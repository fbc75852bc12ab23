#include "tuner/search/rules.h"

namespace warpwise::tuner {
namespace {

using formats::Evidence;
using formats::Rule;

bool needs_constants(const Rule& rule) {
  return rule.variant.code && rule.variant.code->made_for.needs_constants();
}

// In the order of their evidence, which is that of the strategies, and of what they assume.
std::vector<Rule> winners_of(const std::vector<Strategy>& strategies, const Target& target,
                             const std::string& code) {
  const Observed& launch = target.costliest;
  std::vector<Rule> winners;
  for (const Strategy& strategy : strategies) {
    if (strategy.is_abandoned || strategy.grids.empty() || !strategy.finalists.contains(strategy.original))
      continue;
    const auto shape = strategy.code_search ? std::nullopt : winner_of(strategy.finalists, strategy.original);
    const size_t first = winners.size();
    for (const auto& [variant, duration_ns] : strategy.finalists) {
      if (!variant.code && variant != shape) continue;
      Rule rule{.kernel = launch.kernel,
                .code = code,
                .gpu = launch.gpu,
                .block = strategy.original.block,
                .grids = strategy.grids,
                .variant = variant,
                .gain = formats::Gain{strategy.finalists.at(strategy.original), duration_ns},
                .source = launch.source};
      if (strategy.is_proved() || variant.code) {
        rule.evidence = variant.code ? Evidence::kRecompiled : Evidence::kProved;
        if (variant.code && variant.code->may_round_differently) rule.evidence = Evidence::kChecked;
        if (strategy.is_unchecked) rule.evidence = Evidence::kUnchecked;
        rule.free_axes = strategy.free_axes;
        rule.variant.grid = {};
      } else {
        rule.dynamic_shared_bytes = launch.dynamic_shared_bytes;
      }
      winners.push_back(rule);
    }
    std::ranges::sort(std::span(winners).subspan(first), {}, needs_constants);
  }
  return winners;
}

}  // namespace

std::vector<Rule> rules_from(const std::vector<Strategy>& strategies, const Target& target,
                             const std::string& code) {
  std::vector<Rule> rules;
  double best_speedup = 1;
  for (const Rule& winner : winners_of(strategies, target, code)) {
    const double speedup = winner.gain.value_or(formats::Gain()).speedup();
    if (speedup < best_speedup * kLeastGain) continue;
    best_speedup = speedup;
    if (winner.is_exact()) {
      rules.resize(std::min<size_t>(rules.size(), 1));
    } else {
      std::erase_if(rules, [](const Rule& other) { return !other.is_exact(); });
    }
    rules.insert(rules.begin(), winner);
  }
  return rules;
}

}  // namespace warpwise::tuner
