#include <algorithm>

#include "formats/code_reader.h"
#include "formats/plan.h"
#include "formats/plan_values.h"
#include "text/plain_text.h"

namespace warpwise::formats {
namespace {

using namespace toml_file;
using occupancy::kAxes;
using occupancy::kAxisNames;

constexpr uint32_t kMaxMib = 256;

Gain gain_of(Node node) {
  Gain gain;
  read_table(node,
             {{"before_ns", [&](Node value) { gain.before_ns = count_of(value); }},
              {"after_ns", [&](Node value) { gain.after_ns = count_of(value); }}},
             {"before_ns", "after_ns"});
  return gain;
}

Evidence evidence_of(Node node) {
  const std::string word = lower_case(trimmed(text_of(node)));
  const auto* found = std::ranges::find(kEvidenceNames, word);
  if (found == kEvidenceNames.end())
    refuse(node.source(), R"(evidence is "proved" or "checked" or "recompiled" or "unchecked")");
  return static_cast<Evidence>(found - kEvidenceNames.begin());
}

void read_pairs(Node node, occupancy::FreeAxes& free_axes) {
  Keys keys;
  for (size_t axis = 0; axis < kAxes.size(); ++axis) {
    keys[std::string(1, kAxisNames[axis])] = [&free_axes, axis](Node value) {
      const std::string name = lower_case(text_of(value));
      if (name != "x" && name != "y" && name != "z") refuse(value.source(), R"(an axis is "x", "y" or "z")");
      const auto grid_axis = static_cast<uint8_t>(name[0] - 'x');
      if (std::ranges::count(free_axes.grid_axis, grid_axis) > 0)
        refuse(value.source(), "two axes of the block cannot pair with one of the grid");
      free_axes.grid_axis[axis] = grid_axis;
    };
  }
  read_table(node, keys);
}

void check_proved(const Rule& rule, const toml::source_region& new_block) {
  for (size_t axis = 0; axis < kAxes.size(); ++axis) {
    if (rule.block.*kAxes[axis] != rule.variant.block.*kAxes[axis] && !rule.free_axes.grid_axis[axis])
      refuse(new_block,
             std::string("the block's ") + kAxisNames[axis] + " changes, but the proof does not cover it");
  }
}

Rule rule_of(Node node) {
  Rule rule;
  std::optional<bool> enabled;
  std::optional<toml::source_region> new_grid;
  toml::source_region new_block;
  Keys keys = {
      {"kernel", [&](Node value) { rule.kernel = trimmed(text_of(value)); }},
      {"code", [&](Node value) { rule.code = lower_case(trimmed(text_of(value))); }},
      {"gpu", [&](Node value) { rule.gpu = trimmed(text_of(value)); }},
      {"source", [&](Node value) { rule.source = text_of(value); }},
      {"evidence", [&](Node value) { rule.evidence = evidence_of(value); }},
      {"enabled", [&](Node value) { enabled = flag_of(value); }},
      {"block", [&](Node value) { rule.block = block_of(value); }},
      {"new_block",
       [&](Node value) {
         rule.variant.block = block_of(value);
         new_block = value.source();
       }},
      {"grids", [&](Node value) { rule.grids = each_of(value, "[[64, 1, 1]]", grid_of); }},
      {"new_grid",
       [&](Node value) {
         rule.variant.grid = grid_of(value);
         new_grid = value.source();
       }},
      {"dynamic_shared_bytes", [&](Node value) { rule.dynamic_shared_bytes = number_of(value); }},
      {"carve_out_percent", [&](Node value) { rule.variant.carve_out_percent = number_of(value, 100); }},
      {"pairs", [&](Node value) { read_pairs(value, rule.free_axes); }},
      {"max_threads", [&](Node value) { rule.free_axes.max_threads = count_of(value); }},
      {"max_blocks", [&](Node value) { rule.free_axes.max_blocks = count_of(value); }},
      {"gain", [&](Node value) { rule.gain = gain_of(value); }}};
  CodeReader code;
  keys.merge(code.keys());
  read_table(node, keys, {"kernel", "code", "gpu", "evidence", "block", "new_block", "grids"});
  rule.enabled = enabled.value_or(rule.is_exact());
  if (rule.grids.empty()) refuse(node.source(), "a rule needs at least one grid");
  code.finish(rule, node);
  if (!rule.is_checked_shape()) {
    if (new_grid)
      refuse(*new_grid, "a " +
                            std::string(name_of(rule.variant.code ? Evidence::kRecompiled : rule.evidence)) +
                            " rule has no new_grid, because each launch's follows from new_block");
    if (rule.evidence == Evidence::kProved) check_proved(rule, new_block);
  } else if (!new_grid || rule.grids.size() != 1) {
    refuse(node.source(), "a checked rule needs exactly one grid, and a new_grid");
  }
  return rule;
}

double fraction_of(Node node) {
  const double fraction = node.value_or(-1.0);
  if (!(fraction >= 0 && fraction <= 1)) refuse(node.source(), "this must be a number from 0 to 1");
  return fraction;
}

Trial trial_of(Node node) {
  Trial trial;
  read_table(
      node,
      {{"grid", [&](Node value) { trial.variant.grid = grid_of(value); }},
       {"block", [&](Node value) { trial.variant.block = block_of(value); }},
       {"carve_out_percent", [&](Node value) { trial.variant.carve_out_percent = number_of(value, 100); }},
       {"ns", [&](Node value) { trial.duration_ns = count_of(value); }},
       {"occupancy", [&](Node value) { trial.occupancy = fraction_of(value); }},
       {"failure", [&](Node value) { trial.failure = text_of(value); }}},
      {"grid", "block"});
  return trial;
}

Search search_of(Node node) {
  Search search;
  read_table(node,
             {{"kernel", [&](Node value) { search.kernel = text_of(value); }},
              {"gpu", [&](Node value) { search.gpu = text_of(value); }},
              {"grid", [&](Node value) { search.grid = grid_of(value); }},
              {"block", [&](Node value) { search.block = block_of(value); }},
              {"trials",
               [&](Node value) { search.trials = each_of(value, "[{ grid = 1, block = 32 }]", trial_of); }}},
             {"kernel", "grid", "block"});
  return search;
}

int version_of(Node node) {
  if (count_of(node) < 1 || count_of(node) > kPlanVersion) {
    refuse(node.source(), "this plan has format " + std::to_string(count_of(node)) +
                              ", and this warpwise reads 1 to " + std::to_string(kPlanVersion) +
                              ". Use the warpwise that wrote it, or a later one");
  }
  return static_cast<int>(count_of(node));
}

Plan plan_of(const toml::table& file) {
  // Before any key that only a later format may have.
  if (const toml::node* version = file.get("format")) version_of(*version);
  Plan plan;
  read_table(
      file,
      {{"format", [&](Node value) { plan.format = version_of(value); }},
       {"gpu_gain", [&](Node value) { plan.gpu_gain = gain_of(value); }},
       {"wall_gain", [&](Node value) { plan.wall_gain = gain_of(value); }},
       {"rule", [&](Node value) { plan.rules = each_of(value, "tables that start with [[rule]]", rule_of); }},
       {"search",
        [&](Node value) { plan.searches = each_of(value, "tables that start with [[search]]", search_of); }}},
      {"format"});
  return plan;
}

}  // namespace

Plan read_plan(const std::string& path) { return plan_of(parse(path, kMaxMib)); }

Plan parse_plan(std::string_view text) { return plan_of(parse_text(text)); }

}  // namespace warpwise::formats
