#include <algorithm>
#include <set>

#include "ingest/kernel_name.h"
#include "reporter/page/page_data.h"
#include "reporter/view/source_change.h"
#include "text/input_error.h"

namespace warpwise::reporter {
namespace {

Json gain_json(const std::optional<formats::Gain>& gain) {
  return gain ? Json{{"beforeNs", gain->before_ns}, {"afterNs", gain->after_ns}} : Json();
}

Json trial_json(const formats::Trial& trial) {
  return Json({{"grid", to_string(trial.variant.grid)},
               {"block", json_of(trial.variant.block)},
               {"blockText", to_string(trial.variant.block)},
               {"carveOutPercent", json_of(trial.variant.carve_out_percent)},
               {"durationNs", trial.failure.empty() ? json_of(trial.duration_ns) : Json()},
               {"occupancy", json_of(trial.occupancy)},
               {"failure", json_of(trial.failure)}});
}

// What must hold for a rule to be followed, and what it takes on trust.
std::vector<std::string> assumptions_of(const formats::Rule& rule) {
  if (rule.is_outdated())
    return {"It is from an earlier warpwise and may change results, so it is not applied. Tune again."};
  if (rule.evidence == formats::Evidence::kChecked)
    return {"The results were the same on the tuning data, and nothing shows that they are on other data."};
  if (rule.evidence == formats::Evidence::kUnchecked)
    return {"The kernel's result varies from run to run, so no result was compared."};
  std::vector<std::string> texts;
  const formats::Specialisation made_for =
      rule.variant.code ? rule.variant.code->made_for : formats::Specialisation{};
  const bool has_restrict = std::ranges::any_of(made_for.pointers, &formats::PointerArgument::is_restrict);
  if (rule.variant.code) {
    texts.push_back(std::string("Each launch is tested for its block") +
                    (made_for.needs_constants() ? ", those constants" : "") +
                    (has_restrict ? ", pointers that are apart" : "") +
                    "; if that fails, the original runs.");
  }
  texts.push_back(
      std::string("It assumes no data race") +
      (has_restrict ? ", and that all accesses through one argument stay in one allocation." : "."));
  return texts;
}

Json rule_json(const formats::Rule& rule) {
  return Json({{"name", ingest::name_kernel(rule.kernel)->brief},
               {"mangledName", rule.kernel},
               {"evidence", formats::name_of(rule.evidence)},
               {"isEnabled", rule.is_applied()},
               {"block", to_string(rule.variant.block)},
               {"change", source_change(rule)},
               {"gain", gain_json(rule.gain)},
               {"source", json_of(rule.source)},
               {"assumptions", assumptions_of(rule)}});
}

Json place_of_rule(const formats::Search& search, const std::vector<formats::Rule>& rules) {
  const auto rule = std::ranges::find_if(rules, [&](const formats::Rule& candidate) {
    return candidate.kernel == search.kernel && candidate.gpu == search.gpu &&
           candidate.block == search.block && std::ranges::count(candidate.grids, search.grid) > 0;
  });
  return rule == rules.end() ? Json() : Json(rule - rules.begin());
}

}  // namespace

std::string check_plan_fits(const formats::Plan& plan, const Summary& summary) {
  std::set<std::string_view> kernels;
  std::set<std::tuple<std::string_view, std::string_view, std::optional<Dim3>, std::optional<Dim3>>> launches;
  for (const Configuration& entry : summary.configurations) {
    kernels.insert(entry.name->mangled);
    launches.emplace(entry.name->mangled, entry.gpu->name, entry.grid, entry.block);
  }
  bool has_kernel = false;
  bool has_launch = false;
  const auto look_for = [&](const auto& entry, Dim3 grid, Dim3 block) {
    has_kernel = has_kernel || kernels.contains(entry.kernel);
    has_launch = has_launch || launches.contains({entry.kernel, entry.gpu, grid, block});
  };
  for (const formats::Search& search : plan.searches) look_for(search, search.grid, search.block);
  for (const formats::Rule& rule : plan.rules) {
    for (const Dim3 grid : rule.grids) {
      look_for(rule, grid, rule.block);
      // The recording may have been made with the plan.
      if (const auto variant = rule.variant_for(grid, rule.block, rule.dynamic_shared_bytes))
        look_for(rule, variant->grid, variant->block);
    }
  }
  if (plan.rules.empty() && plan.searches.empty()) return "";
  if (!has_kernel)
    throw InputError("the plan is for another program: none of its kernels is in the recording");
  return has_launch ? ""
                    : "the plan was made for other launches or another GPU, so its gains may not hold here";
}

Json plan_json(const HtmlOptions& options, const Summary& summary) {
  const formats::Plan& plan = options.plan.value();
  Json searches = Json::array();
  for (const formats::Search& search : plan.searches) {
    if (search.trials.empty()) continue;
    searches.push_back(Json({{"name", ingest::name_kernel(search.kernel)->brief},
                             {"mangledName", search.kernel},
                             {"device", search.gpu},
                             {"rule", place_of_rule(search, plan.rules)},
                             {"trials", list_of(search.trials, trial_json)}}));
  }
  // The whole plan was timed with such a rule.
  const bool has_lost_rule = std::ranges::any_of(
      plan.rules, [](const formats::Rule& rule) { return rule.enabled && rule.is_outdated(); });
  return Json({{"command", formats::apply_line(options.plan_path, summary.runs.front().command)},
               {"warning", json_of(options.plan_warning)},
               {"rules", list_of(plan.rules, rule_json)},
               {"gpuGain", has_lost_rule ? Json() : gain_json(plan.gpu_gain)},
               {"wallGain", !has_lost_rule && plan.explains_wall_gain() ? gain_json(plan.wall_gain) : Json()},
               {"searches", searches}});
}

}  // namespace warpwise::reporter
