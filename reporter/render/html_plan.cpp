#include <algorithm>

#include "reporter/names/short_name.h"
#include "reporter/render/html_json.h"

namespace warpwise::reporter {
namespace {

Json gain_json(const std::optional<formats::Gain>& gain) {
  return gain ? Json{{"beforeNs", gain->before_ns}, {"afterNs", gain->after_ns}} : Json();
}

Json trial_json(const formats::Trial& trial) {
  return known({{"grid", to_string(trial.variant.grid)},
                {"block", json_of(trial.variant.block)},
                {"blockText", to_string(trial.variant.block)},
                {"carveOutPercent", json_of(trial.variant.carve_out_percent)},
                {"durationNs", trial.failure.empty() ? json_of(trial.duration_ns) : Json()},
                {"occupancy", json_of(trial.occupancy)},
                {"failure", json_of(trial.failure)}});
}

Json rule_json(const formats::Search& search, const std::vector<formats::Rule>& rules) {
  const auto rule = std::ranges::find_if(rules, [&](const formats::Rule& candidate) {
    return candidate.kernel == search.kernel && candidate.gpu == search.gpu &&
           candidate.block == search.block && std::ranges::count(candidate.grids, search.grid) > 0;
  });
  if (rule == rules.end()) return nullptr;
  return {{"evidence", formats::name_of(rule->evidence)},
          {"isEnabled", rule->enabled},
          {"block", to_string(rule->variant.block)}};
}

}  // namespace

Json plan_json(const formats::Plan& plan, const std::string& path, const std::vector<std::string>& command) {
  Json searches = Json::array();
  for (const formats::Search& search : plan.searches) {
    if (search.trials.empty()) continue;
    searches.push_back(known({{"name", name_kernel(search.kernel)->brief},
                              {"mangledName", search.kernel},
                              {"device", search.gpu},
                              {"rule", rule_json(search, plan.rules)},
                              {"trials", list_of(search.trials, trial_json)}}));
  }
  return known({{"command", formats::apply_line(path, command)},
                {"enabledRules", std::ranges::count_if(plan.rules, &formats::Rule::enabled)},
                {"gpuGain", gain_json(plan.gpu_gain)},
                {"wallGain", plan.explains_wall_gain() ? gain_json(plan.wall_gain) : Json()},
                {"searches", searches}});
}

}  // namespace warpwise::reporter
