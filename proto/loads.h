#pragma once

#include <algorithm>
#include <cstdint>

#include "proto/counters.h"

// When a kernel's figures decide its bottleneck. The library then reads no more of its counters.
namespace warpwise::proto {

// Nsight Compute, too, calls a kernel latency-bound when every unit is under this share of its peak.
inline constexpr double kBusyLoad = 0.6;
// Atomics on one float wait for each other, and keep their unit only a third busy.
inline constexpr double kContendedAtomicsLoad = 0.2;
// A two-way bank conflict wastes half, which must count also beside some accesses that waste nothing.
inline constexpr double kMuchWaste = 0.45;
// About the time that the host takes to launch it.
inline constexpr uint64_t kLaunchBoundNs = 4000;

// The issue rate, or the busiest arithmetic pipeline if that is known and higher.
inline double arithmetic_load(const Counters& counters) {
  return std::max(counters.issue_rate, counters.arithmetic_throughput).value_or(0);
}

enum class BusyUnit : uint8_t { kAtomics, kWastefulMemory, kTensor, kDram, kArithmetic };

// The busiest unit, if it is busy.
inline std::optional<BusyUnit> busy_unit(const Counters& counters) {
  const double dram = counters.dram_throughput.value_or(0);
  if (counters.atomic_throughput >= kBusyLoad) return BusyUnit::kAtomics;
  const double tensor = counters.tensor_throughput.value_or(0);
  const double arithmetic = arithmetic_load(counters);
  const double memory = std::max(dram, counters.cache_throughput.value_or(0));
  if (counters.wasted_accesses >= kMuchWaste && memory >= std::max({kBusyLoad, tensor, arithmetic}))
    return BusyUnit::kWastefulMemory;
  const double most = std::max({dram, tensor, arithmetic});
  if (most < kBusyLoad) {
    const bool is_contended = counters.atomic_throughput >= std::max({kContendedAtomicsLoad, most, memory});
    return is_contended ? std::optional(BusyUnit::kAtomics) : std::nullopt;
  }
  if (tensor >= kBusyLoad && tensor >= dram) return BusyUnit::kTensor;
  return dram >= arithmetic ? BusyUnit::kDram : BusyUnit::kArithmetic;
}

constexpr bool are_too_few_blocks(uint64_t blocks, uint32_t sms) { return blocks <= sms * 3 / 4; }

}  // namespace warpwise::proto
