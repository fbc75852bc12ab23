#pragma once

#include <optional>
#include <vector>

#include "ingest/memory_ledger.h"
#include "reporter/model/call_site.h"

// What a process held on one of its GPUs. docs/memory.md has the definitions.
namespace warpwise::reporter {

using ingest::MemoryParts;

// The part of a training step in which something was allocated.
enum class MemoryRole : uint8_t { kNone, kParameters, kForward, kBackward, kOptimiser };
inline constexpr std::array<std::string_view, 5> kMemoryRoleNames = {"", "parameters", "forward", "backward",
                                                                     "optimiser"};
inline constexpr std::array<std::string_view, wire::MemoryKind_ARRAYSIZE> kMemoryKindNames = {
    "plain", "stream_ordered", "managed", "virtual", "array", "graph", "pinned", "tensor", "segment", "pool"};

// Live allocations that have all these in common.
struct MemoryHolder {
  std::optional<CallSite> site;
  std::string module;
  std::string operation;
  MemoryRole role = MemoryRole::kNone;
  wire::MemoryKind kind = wire::MEMORY_PLAIN;
  uint64_t count = 0;
  uint64_t bytes = 0;

  // Equal for the allocations of one line or, where there is none, of one operator.
  [[nodiscard]] auto place() const { return site.value_or(CallSite{}).place(); }
};
// Their sums by line, the largest first. A sum keeps what all its holders agree in.
std::vector<MemoryHolder> holders_by_line(std::span<const MemoryHolder> holders);

// All that the process held at one moment.
struct MemoryAccount : MemoryParts {
  // What the driver's figure for the process has beyond the parts. Both are empty if there is no such figure.
  std::optional<uint64_t> context;  // from before the first allocation
  std::optional<uint64_t> rest;

  [[nodiscard]] std::optional<uint64_t> held() const {
    return context && rest ? std::optional(reserved() + *context + *rest) : std::nullopt;
  }
};

// Allocations that the steps make and keep.
struct MemoryLeak : MemoryHolder {
  uint64_t bytes_per_step = 0;
};

struct MemoryFailure {
  enum Cause : uint8_t { kUnknown, kLiveData, kFragmentation, kLimit, kOtherProcess };
  static constexpr std::array<std::string_view, 5> kCauseNames = {"", "live_data", "fragmentation", "limit",
                                                                  "other_process"};

  MemoryHolder request;  // Its count is of the failures at its line, and its size that of the last.
  bool is_fatal = false;
  // The rest is known only of a process's last failure.
  Cause cause = kUnknown;
  std::optional<uint64_t> free_bytes;
  std::optional<uint64_t> other_processes_bytes;
  std::optional<MemoryAccount> account;
  std::vector<MemoryHolder> live;
};

struct MemoryPeak {
  MemoryAccount account;
  int64_t time_ns = 0;  // from the run's first launch
  std::string stage;    // "before the steps", "in the warm-up", "in the steps" or "after the steps"
  std::optional<MemoryHolder> last;  // the allocation that reached it
  std::vector<MemoryHolder> live;    // the largest first

  // Each is the largest at any moment, which need not be this one.
  uint64_t reserved_bytes = 0;
  uint64_t tensor_bytes = 0;
  uint64_t pinned_bytes = 0;
};

struct MemoryPoint {
  int64_t time_ns = 0;  // from which it holds, counted as for the peak
  MemoryParts parts;
};

struct Memory {
  size_t run = 0;
  uint32_t pid = 0;
  std::optional<uint32_t> rank;
  std::string process;
  std::string device;
  uint32_t ordinal = 0;
  std::optional<uint64_t> device_bytes;

  std::string why_unknown;  // If this is set, there is no peak and no growth.
  std::optional<MemoryPeak> peak;
  uint64_t allocations = 0;  // of the driver
  uint64_t tensors = 0;
  std::optional<uint64_t> growth_bytes_per_step;  // empty with too few steps
  std::vector<MemoryLeak> leaks;                  // the fastest first; empty unless they matter
  std::optional<uint64_t> steps_until_full;
  std::vector<MemoryFailure> failures;  // the last one last
  std::vector<MemoryPoint> points;      // only with charts

  [[nodiscard]] std::optional<uint64_t> peak_bytes() const {
    return peak ? std::optional(peak->account.live()) : std::nullopt;
  }
  // Null unless the process ended of one.
  [[nodiscard]] const MemoryFailure* fatal_failure() const {
    return !failures.empty() && failures.back().is_fatal ? &failures.back() : nullptr;
  }
};

}  // namespace warpwise::reporter
