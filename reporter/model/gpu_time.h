#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "reporter/model/host_code.h"

// Where a process's time went, as one of its GPUs saw it. docs/time.md has the definitions.
namespace warpwise::reporter {

// Each instant is exactly one of these. All but the first two are causes of idle time.
enum class TimePart : uint8_t {
  kKernel,
  kCopy,
  kQueued,
  kLaunchCall,
  kCopyCall,
  kAllocation,
  kModuleLoad,
  kWait,
  kHostCode,
  kProfiler,
  kUnknown,
};
inline constexpr std::array kTimeParts = {TimePart::kKernel,     TimePart::kCopy,     TimePart::kQueued,
                                          TimePart::kLaunchCall, TimePart::kCopyCall, TimePart::kAllocation,
                                          TimePart::kModuleLoad, TimePart::kWait,     TimePart::kHostCode,
                                          TimePart::kProfiler,   TimePart::kUnknown};
constexpr bool is_idle(TimePart part) { return part > TimePart::kCopy; }
// As in JSON, such as "host_code".
std::string_view part_name(TimePart part);

template <typename Value>
struct ByTimePart {
  std::array<Value, kTimeParts.size()> values{};

  Value& operator[](TimePart part) { return values[static_cast<size_t>(part)]; }
  const Value& operator[](TimePart part) const { return values[static_cast<size_t>(part)]; }
};

// The part of the kernels' time in which one of them communicates.
struct Communication {
  uint64_t all_ns = 0;
  uint64_t exposed_ns = 0;  // while no other kernel runs

  Communication& operator+=(const Communication& other) {
    return *this = {all_ns + other.all_ns, exposed_ns + other.exposed_ns};
  }
};

// In nanoseconds.
struct TimeParts : ByTimePart<uint64_t> {
  Communication communication;

  [[nodiscard]] uint64_t total_ns() const;
  [[nodiscard]] uint64_t idle_ns() const {
    return total_ns() - (*this)[TimePart::kKernel] - (*this)[TimePart::kCopy];
  }
  // Less the time for which warpwise held the program.
  [[nodiscard]] uint64_t own_ns() const { return total_ns() - (*this)[TimePart::kProfiler]; }
  TimeParts& operator+=(const TimeParts& other);
};

struct Step {
  uint64_t number = 0;  // from 1, with the warm-up
  TimeParts parts;
  uint64_t launches = 0;
  uint64_t copies = 0;
  uint64_t waits = 0;
  bool autotunes = false;
};

struct SlowStep : Step {
  TimePart excess = TimePart::kUnknown;  // in which it is furthest above the typical step
  uint64_t excess_ns = 0;
  std::optional<CallSite> site;  // of its longest interval of that part
  // If that was host code, what most samples in it showed.
  wire::HostState host_state = wire::HOST_UNKNOWN;
  std::optional<CallSite> host_site;
};

// One step as it ran, for drawing.
struct StepTimeline {
  enum class Row : uint8_t { kGpu, kIdle, kHost };
  struct Slice {
    Row row = Row::kGpu;
    TimePart part = TimePart::kKernel;  // of a call, what idle time in it is called
    uint32_t thread = 0;
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    std::string name;  // of a kernel, a copy or a call
    std::optional<CallSite> site;
  };
  uint64_t number = 0;
  uint64_t duration_ns = 0;
  std::vector<Slice> slices;
  bool is_cut = false;
};

struct Steps {
  std::string range;  // the NVTX range that marks them; empty if they were found from the launches
  uint64_t count = 0;
  uint64_t warm_up = 0;
  uint64_t warm_up_ns = 0;
  bool warm_up_autotunes = false;
  // The later steps in which a framework's autotuner ran. Like the warm-up, they are not steady.
  uint64_t autotuning = 0;
  uint64_t autotuning_ns = 0;
  uint64_t median_ns = 0;
  Step typical;  // one that took about the median
  // Nine steps in ten wait longer than this for host code. It is what that code costs when nothing interrupts
  // it.
  std::optional<uint64_t> least_host_code_ns;
  std::vector<SlowStep> slowest;
  // The sums over the whole steps after the warm-up.
  TimeParts steady;
  uint64_t steady_count = 0;
  // When the host launched the first work of the first step, of the first after the warm-up, and of the last.
  // They are 0 if unknown.
  uint64_t first_call_ns = 0;
  uint64_t steady_call_ns = 0;
  uint64_t last_call_ns = 0;
  uint64_t late_call_ns = 0;             // the same, of the step four before the last
  std::optional<StepTimeline> timeline;  // of a step near the median; only with charts
};

// What a line does. A copy is told by its direction, its kind of host memory and its size.
struct Operation {
  enum Kind : uint8_t {
    kLaunch,
    kGraphLaunch,
    kToDevice,
    kToHost,
    kOtherCopy,
    kWait,
    kAllocation,
    kLoad,
    kCapture,
    kHostFunction,  // that a stream runs, as for cudaLaunchHostFunc
    kSampledWait,   // for the GPU, with no call of CUDA's
  };
  static constexpr uint64_t kLargeBytes = 128 << 10;

  Kind kind = kLaunch;
  bool is_pinned = false;
  bool is_large = false;

  [[nodiscard]] bool is_kernel() const { return kind <= kGraphLaunch; }
  [[nodiscard]] bool is_host_copy() const { return kind == kToDevice || kind == kToHost; }
  [[nodiscard]] bool is_gpu_work() const { return kind <= kOtherCopy; }
  // What the GPU's idle time is called while a thread is in such a call.
  [[nodiscard]] TimePart idle_part() const;
  auto operator<=>(const Operation&) const = default;
};

struct Cost {
  uint64_t count = 0;
  uint64_t bytes = 0;
  uint64_t repeated = 0;       // copies between the same addresses as the one before
  uint64_t after_kernels = 0;  // copies that are the first to or from the host since a kernel
  uint64_t gpu_ns = 0;         // the sum of the durations
  uint64_t exposed_ns = 0;     // of copies: while no kernel ran
  uint64_t in_call_ns = 0;     // idle while the thread was in the call
  uint64_t queued_ns = 0;      // idle after the call, until its work began
  uint64_t overhead_ns = 0;    // idle in a framework's short host code before the call
  uint64_t stall_ns = 0;       // idle in long host code before the call
  uint64_t stalls = 0;
  // Idle time that followed the call, and that the host could have worked ahead of had it not blocked. Other
  // lines count it too.
  uint64_t after_ns = 0;
  // What the next work took to start on a GPU that a stall or a load had left idle. Other lines count it too.
  uint64_t restart_ns = 0;

  // What `--by line` calls the idle time that a line has caused.
  [[nodiscard]] uint64_t idle_ns() const { return in_call_ns + overhead_ns + stall_ns; }
  Cost& operator+=(const Cost& other);
};

// One operation of one line.
struct LineCost {
  std::optional<CallSite> site;
  Operation operation;
  Cost all;
  Cost steady;         // in the steps of any loop, after its warm-up
  uint64_t steps = 0;  // how many of those have it
  // Of its longest stall: the NVTX range, and the blocking call that had emptied the GPU before.
  std::string stall_range;
  std::optional<CallSite> stall_after;
  std::optional<HostActivity> stalled_by;  // in the steps after the warm-up
};

// What one line costs a run beside its kernels, in the form in which runs are compared.
struct LineTotal {
  enum Kind : uint8_t { kToDevice, kToHost, kOtherCopy, kWait, kAllocation, kLoad, kHostCode };
  static constexpr std::array<std::string_view, 7> kNames = {
      "copy_to_device", "copy_to_host", "other_copy", "wait", "allocation", "module_load", "host_code"};

  Kind kind = kHostCode;
  std::optional<CallSite> site;
  uint64_t count = 0;
  uint64_t bytes = 0;
  uint64_t copy_ns = 0;  // while no kernel ran
  uint64_t idle_ns = 0;  // that it caused; where there is a loop, only in the steps after its warm-up

  [[nodiscard]] bool is_copy() const { return kind <= kOtherCopy; }
};

// A part of a program with calls of its own, such as evaluation or an LLM's prefill.
struct Phase {
  std::string name;  // of its function; empty for steps that have none in common
  std::string file;
  bool is_steps = false;
  uint64_t runs = 0;
  uint64_t window_ns = 0;  // its GPU work, and the idle time before all but the first of each call
  uint64_t gpu_ns = 0;
  uint64_t launches = 0;
};

struct GpuTime {
  // The time before the window or after it.
  struct Margin {
    uint64_t total_ns = 0;
    uint64_t profiler_ns = 0;
    bool is_recorded = true;  // If it was not, the GPU may have worked in it.
  };

  size_t run = 0;
  uint32_t pid = 0;
  std::optional<uint32_t> rank;
  std::string process;  // "train (rank 3, pid 4711 on node7)"
  std::string device;
  uint32_t ordinal = 0;

  std::optional<TimeParts> parts;  // of the window; empty where not every launch is timed
  std::optional<Margin> startup;
  std::optional<Margin> after;
  bool has_host_side = false;
  bool knows_communication = true;  // If it does not, that in `parts` is too little.
  // What samples show of idle time in host code, and of start-up. Empty if no thread was sampled.
  std::optional<HostProfile> host;
  std::optional<HostProfile> startup_host;

  // These are the process's, and come with its busiest GPU.
  std::optional<Steps> steps;  // of the loop that takes longest
  uint64_t loops_ns = 0;       // all loops, without their warm-up and warpwise's own time
  std::vector<Phase> phases;
  std::vector<LineCost> costs;  // only in the last run
  std::optional<std::vector<LineTotal>> totals;

  // The line with most of a part of the window, or of the loops, and how much. Null if no line has any.
  [[nodiscard]] std::pair<const LineCost*, uint64_t> line_with_most(TimePart part,
                                                                    Cost LineCost::*scope) const;
};

// One of the user's lines, over all runs and processes.
struct Line {
  std::optional<CallSite> site;
  uint64_t launches = 0;
  std::optional<uint64_t> gpu_ns;  // of its kernels
  // These need the host's side.
  std::optional<Cost> copies;
  std::optional<uint64_t> idle_ns;
  std::optional<uint64_t> idle_after_ns;

  [[nodiscard]] uint64_t weight_ns() const {
    return gpu_ns.value_or(0) + (copies ? copies->gpu_ns : 0) + std::max(idle_ns, idle_after_ns).value_or(0);
  }
};

}  // namespace warpwise::reporter
