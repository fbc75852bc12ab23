#include "tuner/search/trial_log.h"

#include <algorithm>

#include "occupancy/calculate.h"

namespace warpwise::tuner {

formats::Search start_log(const OfferedLaunch& launch) {
  return {launch.kernel, launch.gpu, launch.original.grid, launch.original.block};
}

void log_trial(formats::Search& log, formats::Trial trial, const OfferedLaunch& launch,
               const Description& kernel) {
  if (log.grid != launch.original.grid || log.block != launch.original.block) return;
  const occupancy::Demand demand{static_cast<uint32_t>(trial.variant.block.volume()), kernel.registers(),
                                 uint64_t{kernel.static_shared_bytes()} + launch.dynamic_shared_bytes};
  // The arithmetic takes the carve-out to be the driver's choice.
  if (const auto limits = occupancy::find_limits(kernel.capability());
      limits && !trial.variant.carve_out_percent)
    trial.occupancy = occupancy::calculate(*limits, demand).fraction();
  const auto same = std::ranges::find(log.trials, trial.variant, &formats::Trial::variant);
  (same == log.trials.end() ? log.trials.emplace_back() : *same) = std::move(trial);
}

}  // namespace warpwise::tuner
