#include "reporter/view/source_change.h"

#include <fmt/core.h>

#include "reporter/model/units.h"

namespace warpwise::reporter {
namespace {

using formats::ArgumentPlace;

std::string listed_with_and(std::vector<std::string> items, size_t most = 12) {
  if (items.size() > most) {
    const size_t more = items.size() - (most - 1);
    items.resize(most);
    items.back() = fmt::format("{} more", more);
  }
  const std::string last = items.back();
  items.pop_back();
  return items.empty() ? last : joined(items, ", ") + " and " + last;
}

// What an argument that has no name of its own is called.
std::string unnamed_text(uint32_t argument, const std::vector<ArgumentPlace>& places,
                         const formats::Rule& rule) {
  std::vector<std::string> members;
  for (const ArgumentPlace& place : places) {
    if (rule.names.contains(place)) members.push_back(rule.names.at(place));
  }
  if (members.size() == places.size())
    return fmt::format("argument {} ({})", argument + 1, listed_with_and(members, 4));
  if (places.size() == 1)
    return fmt::format("the member at byte {} of argument {}", places[0].offset, argument + 1);
  return fmt::format("{} members of argument {}", places.size(), argument + 1);
}

std::string arguments_text(const std::vector<ArgumentPlace>& places, const formats::Rule& rule) {
  const formats::Specialisation& made_for = rule.variant.code->made_for;
  std::vector<std::string> items;
  std::map<uint32_t, std::vector<ArgumentPlace>> unnamed;
  for (const ArgumentPlace& place : places) {
    const auto name = rule.names.find(place);
    if (name != rule.names.end() && !name->second.starts_with('.')) {
      items.push_back(name->second);
    } else {
      unnamed[place.argument].push_back(place);
    }
  }
  std::vector<std::string> numbers;
  for (const auto& [argument, within] : unnamed) {
    const auto is_member = [number = argument](const auto& one) {
      return one.place.argument == number && one.place.offset > 0;
    };
    if (rule.names.contains(within[0]) || std::ranges::any_of(made_for.constants, is_member) ||
        std::ranges::any_of(made_for.pointers, is_member)) {
      items.push_back(unnamed_text(argument, within, rule));
    } else {
      numbers.push_back(std::to_string(argument + 1));
    }
  }
  if (!numbers.empty())
    items.push_back((numbers.size() == 1 ? "argument " : "arguments ") + listed_with_and(numbers));
  return listed_with_and(items);
}

std::string shape_change(const formats::Rule& rule) {
  const Dim3 grid = rule.grids.front();
  const Dim3 new_grid =
      rule.variant_for(grid, rule.block, rule.dynamic_shared_bytes).value_or(Variant{grid}).grid;
  std::vector<std::string> changes;
  if (rule.variant.block != rule.block || new_grid != grid)
    changes.push_back(
        fmt::format("launch it as <<<{}, {}>>>", to_source(new_grid), to_source(rule.variant.block)));
  if (const auto percent = rule.variant.carve_out_percent)
    changes.push_back(fmt::format("set its cudaFuncAttributePreferredSharedMemoryCarveout to {}", *percent));
  return changes.empty() ? "no change" : joined(changes, " and ");
}

}  // namespace

std::string source_change(const formats::Rule& rule) {
  if (!rule.variant.code) return shape_change(rule);
  const formats::Specialisation& made_for = rule.variant.code->made_for;
  std::vector<ArgumentPlace> restricted;
  for (const formats::PointerArgument& pointer : made_for.pointers) {
    if (pointer.is_restrict) restricted.push_back(pointer.place);
  }
  std::vector<ArgumentPlace> constant(made_for.constants.size());
  std::ranges::transform(made_for.constants, constant.begin(), &formats::ConstantArgument::place);

  std::vector<std::string> changes;
  if (!restricted.empty()) changes.push_back("__restrict__ on " + arguments_text(restricted, rule));
  if (!constant.empty())
    changes.push_back(arguments_text(constant, rule) +
                      (constant.size() == 1 ? " as a constant" : " as constants"));
  if (made_for.grid) changes.emplace_back("the grid as a constant");
  if (const auto& remapping = made_for.remapping) {
    if (remapping->swaps_axes) changes.emplace_back("the x and y axes swapped");
    changes.push_back("blocks of " + to_string(remapping->block));
    if (remapping->items > 1) changes.push_back(fmt::format("{} items a thread", remapping->items));
  }
  const uint64_t threads = rule.serves_any_block() ? made_for.any_block_up_to : rule.variant.block.volume();
  if (made_for.min_blocks != 0)
    changes.push_back(fmt::format("__launch_bounds__({}, {})", threads, made_for.min_blocks));
  if (changes.empty())
    return fmt::format("{}__launch_bounds__({}) and a second pass of the compiler",
                       rule.serves_any_block() ? "" : "the block as a constant, with ", threads);
  return joined(changes, "; ");
}

}  // namespace warpwise::reporter
