#include "formats/plan.h"

#include <algorithm>

#include "text/checksum.h"
#include "text/plain_text.h"

namespace warpwise::formats {
namespace {

double distance_from_timed(const Rule& rule, Dim3 grid) {
  double least = HUGE_VAL;
  if (rule.serves_any_block()) return least;
  for (const Dim3 timed : rule.grids) {
    const auto [small, large] = std::minmax({timed.volume(), grid.volume()});
    least = std::min(least, timed == grid ? 0 : static_cast<double>(large) / static_cast<double>(small));
  }
  return least;
}

}  // namespace

std::optional<Variant> Rule::variant_for(Dim3 grid, Dim3 launch_block, uint32_t shared_bytes) const {
  if (launch_block != block && !serves_any_block()) return std::nullopt;
  if (is_checked_shape()) {
    const bool is_same = grid == grids.front() && shared_bytes == dynamic_shared_bytes;
    return is_same ? std::optional(variant) : std::nullopt;
  }
  if (!suits_any_grid() &&
      std::ranges::none_of(grids, [&](Dim3 timed) { return occupancy::are_near(grid, timed); }))
    return std::nullopt;
  const auto new_grid = variant.code ? variant.code->made_for.new_grid(grid, launch_block)
                                     : occupancy::regrid(free_axes, grid, block, variant.block);
  if (!new_grid) return std::nullopt;
  Variant fitted = variant;
  fitted.grid = *new_grid;
  if (serves_any_block()) fitted.block = launch_block;
  return fitted;
}

std::string Rule::checksum() const {
  const Code& compiled = *variant.code;
  const Specialisation& made_for = compiled.made_for;
  std::string text = kernel + ' ' + code + ' ' + gpu;
  const auto add = [&](char mark, auto... numbers) { ((text += mark + std::to_string(numbers)), ...); };
  add('b', block.x, block.y, block.z, variant.block.x, variant.block.y, variant.block.z, made_for.min_blocks);
  if (made_for.grid) add('g', made_for.grid->x, made_for.grid->y, made_for.grid->z);
  if (made_for.any_block_up_to != 0) add('a', made_for.any_block_up_to);
  if (made_for.remapping) add('m', made_for.remapping->items, made_for.remapping->swaps_axes);
  for (const auto& [place, value] : made_for.constants)
    add('c', place.argument, place.offset, place.bytes, value);
  for (const ArgumentPlace& place : made_for.offsets) add('o', place.argument, place.offset);
  for (const auto& [place, is_written, is_restrict, range, sure_access] : made_for.pointers) {
    add('p', place.argument, place.offset, is_written, is_restrict);
    if (range) add('r', range->first, range->end);
    if (sure_access) add('s', sure_access->first, sure_access->end);
  }
  for (const auto& [place, least, most] : made_for.bounds)
    add('l', place.argument, place.offset, place.bytes, least, most);
  if (const auto& grid = made_for.bounded_grid) add('h', grid->x, grid->y, grid->z);
  text += compiled.machine_code;
  for (const std::string& variable : compiled.variables) text += ' ' + variable;
  return hash_text(text + compiled.cubin);
}

Choices choose_rules(std::span<const Rule* const> rules, Dim3 grid, Dim3 block, uint32_t shared_bytes) {
  Choices choices;
  for (const Rule* rule : rules) {
    const auto variant = rule->variant_for(grid, block, shared_bytes);
    if (!variant) continue;
    auto* place = std::ranges::find_if(choices, [&](const Choice& other) {
      return other.rule == nullptr ||
             distance_from_timed(*rule, grid) < distance_from_timed(*other.rule, grid);
    });
    if (place == choices.end()) continue;
    std::shift_right(place, choices.end(), 1);
    *place = {rule, *variant};
  }
  return choices;
}

std::string apply_line(const std::string& path, const std::vector<std::string>& command) {
  std::string line = "warpwise apply " + shell_word(path) + " --";
  for (const std::string& word : command) line += ' ' + shell_word(word);
  return command.empty() ? line + " PROGRAM" : line;
}

bool Plan::explains_wall_gain() const {
  if (!gpu_gain || !wall_gain) return false;
  const auto saved_ns = [](Gain gain) {
    return static_cast<double>(gain.before_ns) - static_cast<double>(gain.after_ns);
  };
  return saved_ns(*wall_gain) >= 0 && saved_ns(*wall_gain) <= 2 * saved_ns(*gpu_gain);
}

}  // namespace warpwise::formats
