// The layout and the comments are for people, so only the quoting is left to the TOML library.

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>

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

std::string place_text(ArgumentPlace place) {
  return fmt::format("argument = {}, offset = {}", place.argument + 1, place.offset);
}

template <typename Items, typename Text>
std::string list_lines(const char* key, const Items& items, Text text_of) {
  std::string lines;
  for (const auto& item : items) lines += "  " + text_of(item) + ",\n";
  return items.empty() ? "" : fmt::format("{} = [\n{}]\n", key, lines);
}

std::string range_text(const char* key, const std::optional<PointerArgument::Range>& range) {
  return range ? fmt::format(", {} = [{}, {}]", key, range->first, range->end) : "";
}

std::string code_lines(const Rule& rule) {
  const Code& code = *rule.variant.code;
  const Specialisation& made_for = code.made_for;
  std::string text;
  if (code.may_round_differently)
    text += "may_round_differently = true  # on other data, floats may differ in their last bits\n";
  if (const auto& remapping = made_for.remapping)
    text += fmt::format("items = {}\nswaps_axes = {}\n", remapping->items, remapping->swaps_axes);
  if (made_for.min_blocks != 0) text += fmt::format("min_blocks = {}\n", made_for.min_blocks);
  if (made_for.any_block_up_to != 0)
    text += fmt::format("any_block_up_to = {}  # threads, in any grid\n", made_for.any_block_up_to);
  if (made_for.grid) text += fmt::format("only_grid = {}\n", list(*made_for.grid));
  text += list_lines("constants", made_for.constants, [](const ConstantArgument& constant) {
    return fmt::format(R"({{ {}, bytes = {}, value = "{:#x}" }})", place_text(constant.place),
                       constant.place.bytes, constant.value);
  });
  text += list_lines("pointers", made_for.pointers, [](const PointerArgument& pointer) {
    return fmt::format("{{ {}, written = {}, restrict = {}{}{} }}", place_text(pointer.place),
                       pointer.is_written, pointer.is_restrict, range_text("range", pointer.range),
                       range_text("sure_access", pointer.sure_access));
  });
  text += list_lines("offsets", made_for.offsets,
                     [](ArgumentPlace place) { return "{ " + place_text(place) + " }"; });
  text += list_lines("bounds", made_for.bounds, [](const BoundedArgument& bounded) {
    return fmt::format("{{ {}, bytes = {}, between = [{}, {}] }}", place_text(bounded.place),
                       bounded.place.bytes, bounded.least, bounded.most);
  });
  if (made_for.bounded_grid) text += fmt::format("bounded_grid = {}\n", list(*made_for.bounded_grid));
  text += list_lines("names", rule.names, [](const auto& entry) {
    return fmt::format("{{ {}, bytes = {}, name = {} }}", place_text(entry.first), entry.first.bytes,
                       quote(entry.second));
  });
  text += fmt::format("machine_code = {}\n", quote(code.machine_code));
  text += list_lines("variables", code.variables, quote);
  return text + fmt::format("checksum = \"{}\"\ncubin = \"{}\"\n", rule.checksum(),
                            boost::algorithm::hex_lower(code.cubin));
}

const char* coverage_text(const Rule& rule) {
  if (rule.evidence == Evidence::kProved) return "timed; it covers those within a factor of two";
  return rule.is_checked_shape() ? "it covers only this" : "timed";
}

std::string rule_text(const Rule& rule) {
  std::string text = "\n[[rule]]\nkernel = " + quote(rule.kernel) + "\n";
  if (!rule.source.empty()) text += "source = " + quote(rule.source) + "\n";
  text += fmt::format("enabled = {}\nevidence = \"{}\"\nblock = {}\nnew_block = {}\n", rule.enabled,
                      name_of(rule.evidence), list(rule.block), list(rule.variant.block));
  std::string grids;
  for (const Dim3 grid : rule.grids) grids.append(grids.empty() ? "" : ", ").append(list(grid));
  text += fmt::format("grids = [{}]  # {}\n", grids, coverage_text(rule));
  if (rule.is_checked_shape())
    text += fmt::format("new_grid = {}\ndynamic_shared_bytes = {}\n", list(rule.variant.grid),
                        rule.dynamic_shared_bytes);
  if (rule.variant.carve_out_percent)
    text += fmt::format("carve_out_percent = {}\n", *rule.variant.carve_out_percent);
  text +=
      gain_line("gain", rule.gain) + fmt::format("gpu = {}\ncode = {}\n", quote(rule.gpu), quote(rule.code));
  if (rule.variant.code) return text + code_lines(rule);
  return rule.evidence == Evidence::kProved ? text + proof_lines(rule.free_axes) : text;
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
  const bool has_code =
      std::ranges::any_of(plan.rules, [](const Rule& rule) { return rule.variant.code != nullptr; });
  std::string text = fmt::format(
      "{} A proved rule assumes that its kernel has no data race.\n{}format = {}\n", kPlanHeading,
      has_code ? "# So does a recompiled one. It holds machine code, and the values of arguments.\n" : "",
      kPlanVersion);
  text += gain_line("gpu_gain", plan.gpu_gain) + gain_line("wall_gain", plan.wall_gain);
  for (const Rule& rule : plan.rules) text += rule_text(rule);
  if (!plan.searches.empty())
    text += "\n# What was tried, for `warpwise report --plan`. Nothing below is applied.\n";
  for (const Search& search : plan.searches) text += search_text(search);
  return text;
}

}  // namespace warpwise::formats
