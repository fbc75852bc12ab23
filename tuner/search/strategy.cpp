#include "tuner/search/strategy.h"

namespace warpwise::tuner {

Space Strategy::space(const Variant& launch, const Target& target, const Description& kernel) const {
  return kind == Kind::kGrid ? grid_space(launch, kernel)
                             : block_space(launch, target.common_grid, free_axes, kernel);
}

std::optional<Variant> Strategy::fitted(Variant finalist, const Variant& launch) const {
  if (!is_proved()) return finalist;  // its target has one grid only
  const auto grid = occupancy::regrid(free_axes, launch.grid, launch.block, finalist.block);
  if (!grid) return std::nullopt;
  finalist.grid = *grid;
  return finalist;
}

StrategyChoice choose_strategies(const Target& target, const Description& kernel, const Verdict& verdict,
                                 bool tries_unproved) {
  using Kind = Strategy::Kind;
  const Observed& launch = target.costliest;
  if (const std::string repetition = verdict.repetition_in(launch.grid, launch.block); !repetition.empty())
    return {.remark = repetition, .is_finding = true};

  StrategyChoice choice;
  const bool is_proved = verdict.free_axes.any() &&
                         occupancy::regrid(verdict.free_axes, launch.grid, launch.block, launch.block);
  if (is_proved) {
    choice.strategies.push_back({Kind::kProvedBlock, verdict.free_axes});
  } else if (verdict.free_axes.any()) {
    choice.remark = "not proved for so large a launch: " + verdict.reason;
  } else if (!launch.library.empty() && !kernel.why_no_ptx().empty()) {
    choice.remark = "it is a kernel of " + launch.library + ", with no PTX for this GPU";
  } else {
    choice.remark = "not proved: " + verdict.reason;
  }

  if (!tries_unproved || !launch.library.empty() || target.grids.size() != 1) return choice;
  if (verdict.is_irreversible || (verdict.has_unknown_code && kernel.module_prints())) {
    choice.remark += ". It is not replayed, as it may print or change what cannot be restored";
  } else if (!is_proved && verdict.may_wait && target.has_other_streams) {
    choice.remark += ". It is not replayed, as it may wait for a kernel of another stream";
  } else {
    constexpr occupancy::FreeAxes kUsualPairs{{0, 1, 2}};
    if (!is_proved) choice.strategies.push_back({Kind::kCarveOut});
    if (verdict.may_read_grid_size) choice.strategies.push_back({Kind::kGrid});
    if (!is_proved) choice.strategies.push_back({Kind::kBlock, kUsualPairs});
  }
  return choice;
}

}  // namespace warpwise::tuner
