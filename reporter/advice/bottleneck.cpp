#include "reporter/advice/bottleneck.h"

#include <algorithm>

#include "reporter/advice/subject.h"

namespace warpwise::reporter {
namespace {

// Nsight Compute, too, calls a kernel latency-bound when every unit is under this share of its peak.
constexpr double kBusy = 0.6;
constexpr double kMuchWaste = 0.5;
// About the time that the host takes to launch it.
constexpr uint64_t kLaunchBoundNs = 4000;

// The busiest unit, if it is busy.
std::optional<Bottleneck> busy_unit(const Counters& counters) {
  const double dram = counters.dram_throughput.value_or(0);
  if (counters.atomic_throughput >= kBusy) return Bottleneck::kAtomics;
  if (counters.wasted_accesses >= kMuchWaste && (dram >= kBusy || counters.cache_throughput >= kBusy))
    return Bottleneck::kMemoryAccess;
  const double tensor = counters.tensor_throughput.value_or(0);
  const double arithmetic = arithmetic_load(counters);
  const double most = std::max({dram, tensor, arithmetic});
  if (most < kBusy) return std::nullopt;
  if (tensor >= kBusy && tensor >= dram) return Bottleneck::kTensor;
  return dram >= arithmetic ? Bottleneck::kDram : Bottleneck::kCompute;
}

}  // namespace

double arithmetic_load(const Counters& counters) {
  return std::max(counters.issue_rate, counters.arithmetic_throughput).value_or(0);
}

Bottleneck find_bottleneck(const Configuration& configuration) {
  // Its time is that of its peers.
  if (configuration.origin.communicates) return Bottleneck::kUnknown;
  const Counters counters = configuration.counters.value_or(Counters{});
  if (const auto unit = busy_unit(counters)) return *unit;
  const Times& times = configuration.times;
  if (times.median_ns && times.timing == Timing::kExact && *times.median_ns < kLaunchBoundNs)
    return Bottleneck::kLaunch;
  const uint64_t blocks = configuration.grid ? configuration.grid->volume() : 0;
  if (blocks > 0 && blocks <= configuration.gpu->sms * 3 / 4 && times.median_ns)
    return Bottleneck::kTooFewBlocks;
  const bool are_all_idle = counters.dram_throughput && counters.sm_throughput && counters.cache_throughput &&
                            std::max(counters.sm_throughput, counters.cache_throughput) < kBusy;
  return are_all_idle ? Bottleneck::kLatency : Bottleneck::kUnknown;
}

bool shape_may_help(const Configuration& configuration) {
  switch (configuration.bottleneck) {
    case Bottleneck::kUnknown:
    case Bottleneck::kLatency:
    case Bottleneck::kTooFewBlocks: return true;
    // An instruction that a half-empty warp issues does half the work.
    case Bottleneck::kCompute: return advice::lanes_used(configuration) < 1;
    default: return false;
  }
}

}  // namespace warpwise::reporter
