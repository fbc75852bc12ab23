#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ingest/kernel_name.h"
#include "reporter/model/units.h"
#include "reporter/names/distinct_names.h"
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

// As in the table of kernels, if the recording has the kernel.
std::string kernel_title(const std::string& mangled, const Summary& summary, const DistinctNames& names) {
  const auto recorded = std::ranges::find_if(
      summary.configurations, [&](const Configuration& entry) { return entry.name->mangled == mangled; });
  return recorded == summary.configurations.end() ? ingest::name_kernel(mangled)->brief
                                                  : names[*recorded->name];
}

// The places of the rules that `apply` tries for a launch, in its order, and then of the launch's own that
// are off.
std::vector<size_t> rules_for(const formats::Search& launch, const std::vector<formats::Rule>& rules) {
  std::vector<const formats::Rule*> applied;
  std::vector<size_t> off;
  uint32_t shared_bytes = 0;
  for (const formats::Rule& rule : rules) {
    if (rule.kernel != launch.kernel || rule.gpu != launch.gpu) continue;
    const bool is_own = rule.block == launch.block && std::ranges::count(rule.grids, launch.grid) > 0;
    if (is_own && rule.is_checked_shape()) shared_bytes = rule.dynamic_shared_bytes;
    if (rule.is_applied()) applied.push_back(&rule);
    if (!rule.is_applied() && is_own) off.push_back(&rule - rules.data());
  }
  std::vector<size_t> places;
  for (const formats::Choice& choice :
       formats::choose_rules(applied, launch.grid, launch.block, shared_bytes)) {
    if (choice.rule == nullptr) break;
    places.push_back(choice.rule - rules.data());
    // Only new code has conditions that can fail.
    if (!choice.rule->variant.code) break;
  }
  places.insert(places.end(), off.begin(), off.end());
  return places;
}

std::string covered_launches(const formats::Rule& rule) {
  const Code* code = rule.variant.code.get();
  const std::string block = to_string(rule.block);
  if (rule.serves_any_block())
    return fmt::format("blocks of any shape with up to {} threads", code->made_for.any_block_up_to);
  if (rule.is_checked_shape() || (code != nullptr && code->made_for.grid))
    return fmt::format("<<<{}, {}>>> only", to_string(rule.grids.front()), block);
  if (rule.suits_any_grid()) return "launches with blocks of " + block;
  std::vector<std::string> grids(rule.grids.size());
  std::ranges::transform(rule.grids, grids.begin(), [](Dim3 grid) { return to_string(grid); });
  return fmt::format(
      "launches with blocks of {} and a grid within a factor of two of {}{}", block, joined(grids, " or "),
      code == nullptr && rule.variant.block != rule.block ? " whose threads fill the new blocks exactly"
                                                          : "");
}

std::string scope_text(const formats::Rule& rule, const std::vector<formats::Rule>& rules) {
  const std::string text = "It covers " + covered_launches(rule);
  if (!rule.is_applied()) return text + ".";
  const std::vector<size_t> order = rules_for({rule.kernel, rule.gpu, rule.grids.front(), rule.block}, rules);
  if (order.empty() || &rules[order.front()] == &rule) return text + ".";
  return text + (rule.serves_any_block()             ? ", where no other rule of the kernel applies."
                 : rules[order.front()].variant.code ? ", where the recompiled rule's conditions fail."
                                                     : ", where no earlier rule of the kernel applies.");
}

// A few words for a table. A new block implies a new grid.
std::string brief_change(const formats::Rule& rule) {
  if (rule.variant.code) return rule.serves_any_block() ? "new code for any block" : "new code";
  std::vector<std::string> changes;
  const auto variant = rule.variant_for(rule.grids.front(), rule.block, rule.dynamic_shared_bytes);
  if (rule.variant.block != rule.block) {
    changes.push_back("block " + to_string(rule.variant.block));
  } else if (variant && variant->grid != rule.grids.front()) {
    changes.push_back("grid " + to_string(variant->grid));
  }
  if (const auto percent = rule.variant.carve_out_percent)
    changes.push_back(fmt::format("carve-out {}%", *percent));
  return changes.empty() ? "no change" : joined(changes, ", ");
}

// What must hold for a rule to be followed, and what it takes on trust.
std::vector<std::string> assumptions_of(const formats::Rule& rule) {
  if (rule.is_outdated())
    return {"It is from an earlier warpwise and may change results, so it is not applied. Tune again."};
  if (rule.evidence == formats::Evidence::kChecked)
    return {"The results were the same on the tuning data, and nothing shows that they are on other data."};
  if (rule.evidence == formats::Evidence::kUnchecked)
    return {"The kernel's result varies from run to run, as with float atomics, so no result was compared."};
  std::vector<std::string> texts;
  const formats::Specialisation made_for =
      rule.variant.code ? rule.variant.code->made_for : formats::Specialisation{};
  const bool has_restrict = std::ranges::any_of(made_for.pointers, &formats::PointerArgument::is_restrict);
  if (rule.variant.code) {
    texts.push_back(std::string("Each launch is tested for its block") +
                    (rule.serves_any_block() ? "'s size" : "") +
                    (made_for.needs_constants() ? ", those constants" : "") +
                    (has_restrict ? ", pointers that are apart" : "") +
                    "; if that fails, the next rule or the original runs.");
  }
  texts.push_back(
      std::string("It assumes no data race") +
      (has_restrict ? ", and that all accesses through one argument stay in one allocation." : "."));
  return texts;
}

Json rule_json(const formats::Rule& rule, const std::string& name, const std::vector<formats::Rule>& rules) {
  return Json({{"name", name},
               {"mangledName", rule.kernel},
               {"evidence", formats::name_of(rule.evidence)},
               {"isEnabled", rule.is_applied()},
               {"hasNewCode", rule.variant.code != nullptr},
               {"briefChange", brief_change(rule)},
               {"scope", scope_text(rule, rules)},
               {"change", source_change(rule)},
               {"gain", gain_json(rule.gain)},
               {"source", json_of(rule.source)},
               {"assumptions", assumptions_of(rule)}});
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
  const DistinctNames names(summary);
  Json searches = Json::array();
  for (const formats::Search& search : plan.searches) {
    if (search.trials.empty()) continue;
    searches.push_back(Json({{"name", kernel_title(search.kernel, summary, names)},
                             {"mangledName", search.kernel},
                             {"device", search.gpu},
                             {"rules", rules_for(search, plan.rules)},
                             {"trials", list_of(search.trials, trial_json)}}));
  }
  // The whole plan was timed with such a rule.
  const bool has_lost_rule = std::ranges::any_of(
      plan.rules, [](const formats::Rule& rule) { return rule.enabled && rule.is_outdated(); });
  return Json({{"command", formats::apply_line(options.plan_path, summary.runs.front().command)},
               {"warning", json_of(options.plan_warning)},
               {"rules", list_of(plan.rules,
                                 [&](const formats::Rule& rule) {
                                   return rule_json(rule, kernel_title(rule.kernel, summary, names),
                                                    plan.rules);
                                 })},
               {"gpuGain", has_lost_rule ? Json() : gain_json(plan.gpu_gain)},
               {"wallGain", !has_lost_rule && plan.explains_wall_gain() ? gain_json(plan.wall_gain) : Json()},
               {"searches", searches}});
}

}  // namespace warpwise::reporter
