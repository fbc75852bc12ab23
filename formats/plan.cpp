#include "formats/plan.h"

#include <algorithm>
#include <cmath>

#include "text/plain_text.h"

namespace warpwise::formats {
namespace {

double distance_from_timed(const Rule& rule, Dim3 grid) {
  double least = HUGE_VAL;
  for (const Dim3 timed : rule.grids) {
    const auto [small, large] = std::minmax({timed.volume(), grid.volume()});
    least = std::min(least, timed == grid ? 0 : static_cast<double>(large) / static_cast<double>(small));
  }
  return least;
}

}  // namespace

std::optional<Variant> Rule::variant_for(Dim3 grid, Dim3 launch_block, uint32_t shared_bytes) const {
  if (launch_block != block) return std::nullopt;
  if (evidence == Evidence::kChecked) {
    const bool is_same = grid == grids.front() && shared_bytes == dynamic_shared_bytes;
    return is_same ? std::optional(variant) : std::nullopt;
  }
  if (std::ranges::none_of(grids, [&](Dim3 timed) { return occupancy::are_near(grid, timed); }))
    return std::nullopt;
  const auto new_grid = occupancy::regrid(free_axes, grid, block, variant.block);
  if (!new_grid) return std::nullopt;
  Variant fitted = variant;
  fitted.grid = *new_grid;
  return fitted;
}

Choice choose_rule(std::span<const Rule* const> rules, Dim3 grid, Dim3 block, uint32_t shared_bytes) {
  Choice choice;
  for (const Rule* rule : rules) {
    const auto variant = rule->variant_for(grid, block, shared_bytes);
    if (variant && (choice.rule == nullptr ||
                    distance_from_timed(*rule, grid) < distance_from_timed(*choice.rule, grid)))
      choice = {rule, *variant};
  }
  return choice;
}

std::string apply_line(const std::string& path, const std::vector<std::string>& command) {
  std::string line = "warpwise apply " + shell_word(path) + " --";
  for (const std::string& word : command) line += ' ' + shell_word(word);
  return line;
}

bool Plan::explains_wall_gain() const {
  if (!gpu_gain || !wall_gain) return false;
  const auto saved_ns = [](Gain gain) {
    return static_cast<double>(gain.before_ns) - static_cast<double>(gain.after_ns);
  };
  return saved_ns(*wall_gain) >= 0 && saved_ns(*wall_gain) <= 2 * saved_ns(*gpu_gain);
}

}  // namespace warpwise::formats
