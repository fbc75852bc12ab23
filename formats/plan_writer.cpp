// The layout and the comments are for people, so only the quoting is left to the TOML library.

#include <fmt/core.h>
#include <toml++/toml.h>

#include "formats/plan.h"
#include "text/plain_text.h"

namespace warpwise::formats {
namespace {

std::string quote(const std::string& text) {
  std::ostringstream quoted;
  quoted << toml::toml_formatter(toml::value(printable(text)), toml::format_flags::allow_unicode_strings);
  return quoted.str();
}

std::string list(Dim3 extent) { return fmt::format("[{}, {}, {}]", extent.x, extent.y, extent.z); }

std::string gain_line(const char* key, const std::optional<Gain>& gain) {
  if (!gain) return "";
  return fmt::format("{} = {{ before_ns = {}, after_ns = {} }}  # {:.2f}x\n", key, gain->before_ns,
                     gain->after_ns, gain->speedup());
}

std::string proof_lines(const occupancy::FreeAxes& free_axes) {
  std::string pairs;
  for (size_t axis = 0; axis < free_axes.grid_axis.size(); ++axis) {
    if (!free_axes.grid_axis[axis]) continue;
    pairs += fmt::format(R"({} {} = "{}")", pairs.empty() ? "" : ",", occupancy::kAxisNames[axis],
                         occupancy::kAxisNames[*free_axes.grid_axis[axis]]);
  }
  std::string text =
      "pairs = {" + pairs + " }  # the proof: the block's axes that may change, each with its grid axis\n";
  // TOML's integers are signed, and no launch is that large.
  if (free_axes.max_threads <= INT64_MAX) text += fmt::format("max_threads = {}\n", free_axes.max_threads);
  if (free_axes.max_blocks <= INT64_MAX) text += fmt::format("max_blocks = {}\n", free_axes.max_blocks);
  return text;
}

std::string rule_text(const Rule& rule) {
  const bool is_proved = rule.evidence == Evidence::kProved;
  std::string text = "\n[[rule]]\nkernel = " + quote(rule.kernel) + "\n";
  if (!rule.source.empty()) text += "source = " + quote(rule.source) + "\n";
  text += fmt::format("enabled = {}\nevidence = \"{}\"\nblock = {}\nnew_block = {}\n", rule.enabled,
                      is_proved ? "proved" : "checked", list(rule.block), list(rule.variant.block));
  std::string grids;
  for (const Dim3 grid : rule.grids) grids.append(grids.empty() ? "" : ", ").append(list(grid));
  text += fmt::format("grids = [{}]  # {}\n", grids,
                      is_proved ? "timed; it covers those within a factor of two" : "it covers only this");
  if (!is_proved)
    text += fmt::format("new_grid = {}\ndynamic_shared_bytes = {}\n", list(rule.variant.grid),
                        rule.dynamic_shared_bytes);
  if (rule.variant.carve_out_percent)
    text += fmt::format("carve_out_percent = {}\n", *rule.variant.carve_out_percent);
  text +=
      gain_line("gain", rule.gain) + fmt::format("gpu = {}\ncode = {}\n", quote(rule.gpu), quote(rule.code));
  return is_proved ? text + proof_lines(rule.free_axes) : text;
}

std::string search_text(const Search& search) {
  std::string text =
      fmt::format("\n[[search]]\nkernel = {}\ngpu = {}\ngrid = {}\nblock = {}\ntrials = [\n",
                  quote(search.kernel), quote(search.gpu), list(search.grid), list(search.block));
  for (const Trial& trial : search.trials) {
    text += fmt::format("  {{ grid = {}, block = {}", list(trial.variant.grid), list(trial.variant.block));
    if (trial.variant.carve_out_percent)
      text += fmt::format(", carve_out_percent = {}", *trial.variant.carve_out_percent);
    if (trial.duration_ns) text += fmt::format(", ns = {}", *trial.duration_ns);
    if (trial.occupancy) text += fmt::format(", occupancy = {}", *trial.occupancy);
    if (!trial.failure.empty()) text += ", failure = " + quote(trial.failure);
    text += " },\n";
  }
  return text + "]\n";
}

}  // namespace

std::string plan_text(const Plan& plan) {
  std::string text = fmt::format(
      "{} A proved rule assumes that its kernel has no data race.\nformat "
      "= {}\n",
      kPlanHeading, kPlanVersion);
  text += gain_line("gpu_gain", plan.gpu_gain) + gain_line("wall_gain", plan.wall_gain);
  for (const Rule& rule : plan.rules) text += rule_text(rule);
  if (!plan.searches.empty())
    text += "\n# What was tried, for `warpwise report --plan`. Nothing below is applied.\n";
  for (const Search& search : plan.searches) text += search_text(search);
  return text;
}

}  // namespace warpwise::formats
