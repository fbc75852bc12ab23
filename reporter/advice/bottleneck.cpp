#include "reporter/advice/bottleneck.h"

#include <algorithm>

#include "proto/loads.h"
#include "reporter/advice/subject.h"

namespace warpwise::reporter {
namespace {

using proto::kBusyLoad;

Bottleneck bottleneck_of(proto::BusyUnit unit) {
  switch (unit) {
    case proto::BusyUnit::kAtomics: return Bottleneck::kAtomics;
    case proto::BusyUnit::kWastefulMemory: return Bottleneck::kMemoryAccess;
    case proto::BusyUnit::kTensor: return Bottleneck::kTensor;
    case proto::BusyUnit::kDram: return Bottleneck::kDram;
    default: return Bottleneck::kCompute;
  }
}

// A pipeline for which this share of the warps waits is busy.
constexpr double kManyPipelineWaits = 0.2;
constexpr double kFewWaits = 0.2;

// Counters know the issue rate better, where there are any.
Bottleneck bottleneck_by_samples(const KernelSamples& samples, std::optional<double> issue_rate) {
  // The warps that feed the tensor cores wait for memory or at barriers, however busy those cores are.
  if (samples.uses_warp_groups)
    return samples.pipeline_waits >= kManyPipelineWaits ? Bottleneck::kTensor : Bottleneck::kUnknown;
  const MainStall& main = samples.main;
  if (issue_rate.value_or(samples.issue_rate) >= kBusyLoad || samples.pipeline_waits >= kManyPipelineWaits)
    return main.instruction == wire::INSTRUCTION_TENSOR ? Bottleneck::kTensor : Bottleneck::kCompute;
  switch (main.stall) {
    case Stall::kMemory:
      return main.instruction == wire::INSTRUCTION_ATOMIC ? Bottleneck::kAtomics : Bottleneck::kMemory;
    case Stall::kSharedMemory: return Bottleneck::kSharedMemory;
    case Stall::kBarrier: return Bottleneck::kBarrier;
    case Stall::kOnChip:
    case Stall::kOther: return Bottleneck::kUnknown;
    default: return Bottleneck::kLatency;
  }
}

// Of the units that were measured.
bool is_no_unit_busy(const Counters& counters) {
  return counters.dram_throughput && counters.sm_throughput && counters.cache_throughput &&
         std::max(counters.sm_throughput, counters.cache_throughput) < kBusyLoad;
}

Bottleneck find_bottleneck(const Configuration& configuration) {
  // Its time is that of its peers.
  if (configuration.origin.communicates) return Bottleneck::kUnknown;
  const Counters counters = configuration.counters.value_or(Counters{});
  if (const auto unit = proto::busy_unit(counters)) return bottleneck_of(*unit);
  const Times& times = configuration.times;
  if (times.median_ns && *times.median_ns < proto::kLaunchBoundNs) return Bottleneck::kLaunch;
  const uint64_t blocks = configuration.grid ? configuration.grid->volume() : 0;
  if (blocks > 0 && proto::are_too_few_blocks(blocks, configuration.gpu->sms) && times.median_ns)
    return Bottleneck::kTooFewBlocks;
  if (is_cache_busy(counters) && counters.wasted_accesses) return Bottleneck::kMemory;
  return !counters.lacks_sets && is_no_unit_busy(counters) ? Bottleneck::kLatency : Bottleneck::kUnknown;
}

bool hardly_waits_for_memory(const KernelSamples& samples) {
  return samples.share_of(Stall::kMemory) + samples.share_of(Stall::kSharedMemory) +
             samples.share_of(Stall::kOnChip) <
         kFewWaits;
}

// What the counters leave open. Samples stand in for the second set, whose pipelines and queues show as
// stalls.
Bottleneck bottleneck_by_both(const Counters& counters, const KernelSamples& samples) {
  const Bottleneck sampled = bottleneck_by_samples(samples, counters.issue_rate);
  const bool is_waiting = sampled == Bottleneck::kMemory || sampled == Bottleneck::kUnknown;
  return is_waiting && is_no_unit_busy(counters) && samples.queue_waits < kFewWaits ? Bottleneck::kLatency
                                                                                    : sampled;
}

}  // namespace

bool is_cache_busy(const Counters& counters) { return counters.cache_throughput >= kBusyLoad; }

void set_bottleneck(Configuration& configuration) {
  configuration.bottleneck = find_bottleneck(configuration);
  const KernelSamples* samples = configuration.usable_samples();
  if (samples == nullptr || configuration.origin.communicates) return;
  const Counters counters = configuration.counters.value_or(Counters{});
  // A busy cache is not the limit while hardly a warp waits for it.
  if (configuration.bottleneck == Bottleneck::kMemoryAccess &&
      proto::arithmetic_load(counters) >= kBusyLoad && hardly_waits_for_memory(*samples))
    configuration.bottleneck = Bottleneck::kCompute;
  // The counters do not tell shared memory from the rest of L1.
  const bool is_open = configuration.bottleneck == Bottleneck::kUnknown ||
                       (configuration.bottleneck == Bottleneck::kMemory &&
                        (samples->main.stall == Stall::kSharedMemory || hardly_waits_for_memory(*samples)));
  if (!is_open) return;
  configuration.bottleneck = bottleneck_by_both(counters, *samples);
  configuration.is_judged_by_samples = configuration.bottleneck != Bottleneck::kUnknown;
}

bool less_traffic_may_help(const Configuration& configuration) {
  const Bottleneck bottleneck = configuration.bottleneck;
  return bottleneck == Bottleneck::kUnknown || bottleneck == Bottleneck::kDram ||
         bottleneck == Bottleneck::kLatency || bottleneck == Bottleneck::kMemory;
}

bool shape_may_help(const Configuration& configuration) {
  switch (configuration.bottleneck) {
    case Bottleneck::kUnknown:
    case Bottleneck::kMemory: return !is_cache_busy(configuration.counters.value_or(Counters{}));
    case Bottleneck::kLatency:
    case Bottleneck::kBarrier:
    case Bottleneck::kTooFewBlocks: return true;
    // An instruction that a half-empty warp issues does half the work.
    case Bottleneck::kCompute: return advice::lanes_used(configuration) < 1;
    default: return false;
  }
}

}  // namespace warpwise::reporter
