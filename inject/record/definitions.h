#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "binary/cubin_lines.h"
#include "inject/record/sample_schedule.h"
#include "occupancy/observed.h"
#include "proto/call_tree.h"
#include "proto/counters.h"
#include "proto/tables.h"

// The library's side of the messages of the same names in proto/events.proto.
namespace warpwise::inject {

using proto::Measurement;

struct Device {
  uint32_t id = 0;
  uint32_t ordinal = 0;
  std::string name;
  std::string uuid;
  uint32_t sms = 0;
  occupancy::Limits limits;
  bool under_mps = false;
};

struct Kernel {
  std::string mangled_name;
  uint32_t registers = 0;
  uint32_t static_shared_bytes = 0;
  std::optional<uint32_t> local_bytes;
  std::optional<uint32_t> max_threads_per_block;
  uint32_t plan_rule = 0;
  uint32_t id = 0;
};

inline constexpr Dim3 kNoExtent{0, 0, 0};

// What the caller of a launch chooses.
struct Shape {
  Dim3 grid;
  Dim3 block;
  Dim3 cluster = kNoExtent;
  uint32_t dynamic_shared_bytes = 0;
  bool cooperative = false;

  auto operator<=>(const Shape&) const = default;
};

inline occupancy::Demand demand_of(const Kernel& kernel, const Shape& shape) {
  return {static_cast<uint32_t>(shape.block.volume()), kernel.registers,
          uint64_t{kernel.static_shared_bytes} + shape.dynamic_shared_bytes};
}

// What is known of one configuration, for deciding when to read its counters.
struct CounterHistory {
  std::atomic<uint64_t> gpu_ns{0};
  std::atomic<uint64_t> unmeasured_ns{0};  // the part of that for which it still lacks a measurement
  std::atomic<uint64_t> again_at_gpu_ns{0};
  std::atomic<uint64_t> not_before_ns{0};
  std::atomic<uint32_t> attempts{0};
  std::atomic<uint32_t> sets{0};             // a bit for each set of counters that has been read
  std::atomic<bool> is_unread{false};        // the profiler still has the result of the last one
  std::atomic<bool> is_complete{false};      // no other set could change its bottleneck
  std::atomic<bool> is_costly{false};        // among those that the rest of the budget can pay for
  std::atomic<bool> has_run_untimed{false};  // outside the program's own timings
  std::atomic<bool> has_run_timed{false};
  std::atomic<bool> is_long{false};  // the budget pays for few waits for it, so samples come next
  // CUPTI's records come late, so until then its share is judged by these.
  std::atomic<uint64_t> measured_ns{0};
  std::atomic<uint64_t> launches{0};
  // Its launches since any configuration was launched for the first time, and how many there were then.
  std::atomic<uint64_t> launches_since_new{0};
  std::atomic<uint32_t> configurations_seen{0};
  std::atomic<uint32_t> ranges_seen{0};          // how many launches had been measured at its last one
  mutable std::atomic<bool> has_samples{false};  // its kernel has enough

  [[nodiscard]] bool is_unmeasured() const { return sets == 0 && !is_unread; }
};

struct Configuration {
  uint32_t id = 0;
  const Kernel* kernel = nullptr;
  const Device* device = nullptr;
  Shape shape;
  bool has_grid = true;
  occupancy::DriverCount driver_count;

  // These change from launch to launch.
  SampleSchedule sampling;
  CounterHistory counters;
  std::atomic<bool> has_been_called{false};
};

// 0 for a null entry.
template <typename Entry>
uint32_t id_of(const Entry* entry) {
  return entry == nullptr ? 0 : entry->id;
}

struct Range {
  uint32_t id = 0;
  std::string path;
};

// A place from which the program calls CUDA, or else the path of a configuration's first launch.
struct CallStack {
  uint32_t configuration = 0;
  uint32_t site = 0;
  const proto::CallNode* path = nullptr;
};

// It has the times, the weight and the call of a launch, but no configuration.
struct GraphLaunch : proto::Launch {
  uint32_t graph = 0;
  uint32_t kernels = 0;
  uint32_t device = 0;  // 0 in the light mode
};

struct SourceLine {
  binary::SourceFile file;
  uint32_t number = 0;  // 0 if unknown

  auto operator<=>(const SourceLine&) const = default;
};

// A row of KernelSamples, but for its count.
struct SamplePlace {
  wire::Stall stall = wire::STALL_OTHER;
  wire::Instruction instruction = wire::INSTRUCTION_UNKNOWN;
  SourceLine line;
  SourceLine awaited;

  auto operator<=>(const SamplePlace&) const = default;
};

struct KernelSamples {
  std::string mangled_name;
  uint64_t time_ns = 0;
  uint64_t not_issued = 0;
  std::map<SamplePlace, uint64_t> counts;
};

struct Rejection {
  uint32_t configuration = 0;
  std::string error;
  std::optional<uint32_t> max_dynamic_shared_bytes;
  uint64_t count = 0;
};

struct Note {
  wire::Note::Kind kind = wire::Note::GENERAL;
  std::string text;
  wire::Note::Code code = wire::Note::OTHER_CAUSE;

  bool operator==(const Note&) const = default;
};

}  // namespace warpwise::inject
