#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ingest/launch_request.h"
#include "occupancy/reshape.h"
#include "occupancy/suggest.h"
#include "proto/counters.h"
#include "proto/tables.h"
#include "reporter/model/calls.h"
#include "reporter/model/distribution.h"
#include "reporter/model/gpu_time.h"
#include "reporter/model/kernel_samples.h"
#include "reporter/model/memory.h"
#include "reporter/model/timeline.h"

// The one model that every report and comparison is made from. What is unknown is empty, never 0.
namespace warpwise::reporter {

using ingest::Gpu;
using ingest::KernelName;
using ingest::LaunchRequest;

// Of the JSON that the commands write, which `compare` also reads.
inline constexpr int kSchemaVersion = 1;

struct Device {
  Gpu gpu;
  std::string uuid;
};

// Who wrote a kernel and chose its shape.
struct Origin {
  std::string library;    // empty for the user's own
  std::string framework;  // that generated the user's kernel
  std::string setting;    // the framework's way to set a block of {0} threads, or {1} warps
  bool communicates = false;
};

enum class Timing : uint8_t {
  kNone,
  kExact,
  kSampled,
  kTooShort,  // sampled, but the samples are mostly the timer's own cost
};

struct Times {
  Timing timing = Timing::kNone;
  uint64_t launches = 0;
  uint64_t timed_launches = 0;
  std::optional<uint64_t> total_ns;
  std::optional<uint64_t> median_ns;
  std::optional<uint64_t> min_ns;
  std::optional<uint64_t> max_ns;
  std::optional<uint64_t> at_most_ns;  // a launch, where it was too short to time

  // For ranking, where a bound is better than nothing.
  [[nodiscard]] double weight_ns() const;
};

// Means over a configuration's measured launches.
struct Counters : proto::Counters {
  bool lacks_sets = false;  // so the busiest pipeline, cache or part of an SM may be one that was not read
};

// What limits a kernel.
enum class Bottleneck : uint8_t {
  kUnknown,
  kDram,
  kCompute,
  kTensor,
  kMemoryAccess,
  kAtomics,
  kLatency,
  kTooFewBlocks,
  kLaunch,
  kMemory,
  // Only samples give these.
  kSharedMemory,
  kBarrier
};

// Advice about a kernel or, in Summary::findings, about the run.
struct Finding {
  std::string code;
  std::string cause;
  std::string change;
  std::string caution;
  std::string snippet;                    // the change as code, where it is one line
  bool is_about_run = false;              // one change answers it for every kernel that has it
  std::optional<occupancy::Shape> shape;  // to try; its grid means nothing unless the launch's own is known
  double most_saved = 1;                  // the model's best case, as a share of the configuration's time
  double most_saved_of_run = 0;           // the same as a share of all GPU time
  std::optional<uint64_t> most_saved_host_ns;  // in place of both, where the gain is not the GPU's

  // Only in Summary::findings.
  std::optional<CallSite> site;
  uint64_t max_saving_ns = 0;  // of one run's wall time
  size_t time = 0;             // its place in Summary::times
};

// Past this many grids of one kernel and block, grids are folded into ranges of block counts.
inline constexpr size_t kMaxDistinctGrids = 256;
struct GridRange {
  uint64_t grids = 0;
  uint64_t min_blocks = 0;
  uint64_t max_blocks = 0;
};

// What a kernel's PTX shows of its other shapes.
struct ShapeProof {
  occupancy::FreeAxes free_axes;
  std::string reason;  // why those are free, or why none is
};

// What a baseline keeps of a configuration.
struct ConfigurationFigures : LaunchRequest {
  std::optional<CallSite> call_site;  // of its first launch
  std::optional<uint32_t> order;      // a kernel that was first launched earlier has a lower one
  uint32_t copy = 0;                  // in compiled code, it tells apart the kernels that share a name
  Times times;
  std::vector<Times> times_by_run;
  std::optional<double> theoretical_occupancy;
  std::shared_ptr<const KernelSamples> samples;  // of its kernel, in all configurations

  // Null unless it has enough.
  [[nodiscard]] const KernelSamples* usable_samples() const {
    return samples && samples->has_enough() ? samples.get() : nullptr;
  }
};

struct Configuration : ConfigurationFigures {
  std::optional<GridRange> grid_range;  // `grid` is then the costliest of them
  Origin origin;
  std::shared_ptr<const ShapeProof> proof;  // null if none was tried
  bool has_own_stream = false;
  bool is_autotuning = false;  // All its launches are a compiler's or an autotuner's.

  Histogram histogram;  // of the launches behind the median; only with charts
  uint64_t graph_launches = 0;
  uint64_t serialised_launches = 0;
  std::optional<uint64_t> call_ns;  // the mean time that the host takes to launch it directly

  std::optional<occupancy::Occupancy> occupancy;
  std::optional<Counters> counters;
  std::optional<double> estimated_occupancy;
  std::string why_not_measured;
  Bottleneck bottleneck = Bottleneck::kUnknown;
  bool is_judged_by_samples = false;
  std::vector<Finding> findings;

  [[nodiscard]] std::optional<double> measured_occupancy() const {
    return counters ? counters->achieved_occupancy : std::nullopt;
  }
  [[nodiscard]] std::optional<double> achieved_occupancy() const {
    return measured_occupancy() ? measured_occupancy() : estimated_occupancy;
  }
};

struct Rejection : LaunchRequest {
  uint64_t count = 0;
  std::string error;
  std::optional<std::string> reason;
  std::optional<CallSite> call_site;
};

inline constexpr std::array<std::string_view, wire::TransferKind_ARRAYSIZE> kTransferNames = {
    "other copy", "host to device", "device to host", "device to device", "peer to peer", "memset"};

struct Transfers {
  wire::TransferKind kind = wire::TRANSFER_OTHER_COPY;
  uint64_t count = 0;
  std::optional<uint64_t> bytes;
  std::optional<uint64_t> total_ns;
};

// A graph that the light mode timed whole.
struct Graph {
  uint32_t number = 0;
  uint32_t kernels = 0;
  Times times;

  // "graph 2 (40 kernels)".
  [[nodiscard]] std::string label() const;
};

struct Range {
  struct KernelTotals {
    std::shared_ptr<const KernelName> name;
    uint64_t launches = 0;
    double weight_ns = 0;
  };
  std::string path;  // empty for the launches outside every range
  uint64_t launches = 0;
  std::optional<uint64_t> total_ns;
  bool is_sampled = false;
  std::vector<KernelTotals> kernels;  // costliest first
};

struct Run {
  std::vector<std::string> command;
  std::optional<int> exit_status;
  std::optional<uint64_t> wall_ns;
  uint64_t processes = 0;
  uint64_t launches = 0;
  std::optional<uint64_t> gpu_ns;
};

// The processes of one rank, or one process that has no rank.
struct Rank {
  std::optional<uint32_t> number;
  std::string host;  // of its first process, as are the pid and the file
  uint32_t pid = 0;  // 0 if unknown
  std::string file;
  uint64_t processes = 0;
  bool complete = true;
  uint64_t lost_launches = 0;

  uint64_t launches = 0;
  bool is_sampled = false;
  std::optional<uint64_t> compute_ns;
  std::optional<uint64_t> communication_ns;  // which includes waiting for the other ranks
  std::optional<double> against_median;      // its compute time over that of the median rank
  bool is_straggler = false;
  // Of a straggler: the kernel in which it spends most beyond the median rank.
  std::shared_ptr<const KernelName> slow_kernel;
  uint64_t slow_kernel_excess_ns = 0;
  // The time in its steps, or with no loop in its window, for which its GPU waited for its host.
  std::optional<uint64_t> host_ns;
  // Of a rank that is a straggler through that: the cause on which it loses most beyond the median rank.
  std::optional<TimePart> slow_cause;
  uint64_t slow_cause_excess_ns = 0;
  std::optional<CallSite> slow_site;

  // "rank 3", "process 4711", or the name of a log.
  [[nodiscard]] std::string label() const;
};

// What the GPUs did in the course of one run.
struct Activity {
  struct Track {
    std::string process;
    std::string device;
    bool is_timed = true;  // if not, as in the light mode, only the counts of launches mean anything
    std::vector<Timeline::Bin> bins;
  };
  size_t run = 0;
  int64_t start_ns = 0;  // of each track's first bin, counted from the run's first launch
  uint64_t bin_ns = 0;
  std::vector<Track> tracks;
};

// kNone if no process used CUDA.
enum class Mode : uint8_t { kNone, kFull, kLight, kLog, kImported, kMixed };
inline constexpr std::array<std::string_view, 6> kModeNames = {"none", "full",     "light",
                                                               "log",  "imported", "mixed"};
constexpr std::string_view name_of(Mode mode) { return kModeNames[static_cast<size_t>(mode)]; }

// What a baseline keeps of a recording, beside its configurations.
struct RecordingFigures {
  Mode mode = Mode::kNone;
  std::string tools;  // of an imported one
  bool complete = true;
  bool is_running = false;  // and so incomplete
  std::string selection;    // what --from and --to have kept, in words
  bool is_window = false;   // The clock, and not the program, chose where it starts or stops.
  bool is_partial = false;  // a process has earlier or later launches in files that were not read
  proto::RowCounts lost;    // at least, unless it is complete
  std::vector<std::string> why_incomplete;
  std::vector<std::string> notes;
  bool has_sampled_graphs = false;  // in some process
  std::vector<Device> devices;
  std::vector<Run> runs;
  uint64_t omitted_configurations = 0;
  std::vector<Rejection> rejections;
  std::vector<Transfers> transfers;
  std::vector<GpuTime> times;
  std::vector<Memory> memory;

  // Times can be compared where this is the same.
  [[nodiscard]] std::string_view source() const {
    return tools.empty() || mode == Mode::kMixed ? name_of(mode) : tools;
  }
  [[nodiscard]] bool ran_out_of_memory() const {
    return std::ranges::any_of(memory, [](const Memory& each) { return each.fatal_failure() != nullptr; });
  }
  [[nodiscard]] bool is_sampled() const { return mode == Mode::kLight || mode == Mode::kMixed; }
  [[nodiscard]] uint64_t lost_launches() const { return lost.of<proto::Launch>(); }
  [[nodiscard]] uint64_t lost_transfers() const { return lost.of<proto::Transfer>(); }
};

struct Summary : RecordingFigures {
  std::set<wire::Note::Code> note_codes;  // also of why a configuration was not measured
  std::string why_no_samples;             // for a kernel that has none; empty if none were to be taken
  bool has_many_streams = false;          // in some process

  std::vector<Configuration> configurations;
  std::vector<Graph> graphs;
  std::optional<std::vector<Range>> ranges;  // if asked for
  std::optional<std::vector<Rank>> ranks;    // if asked for, or if a process has one
  std::optional<std::vector<Line>> lines;    // if asked for
  std::optional<CallProfile> calls;          // if asked for
  std::vector<Finding> findings;             // the largest bound first
  std::vector<Activity> activity;            // only with charts

  // Of the whole recording, whatever is omitted.
  uint64_t launches = 0;
  std::optional<uint64_t> gpu_ns;
  double weight_ns = 0;

  // The one that a report describes: the last run's longest window, or that of its straggler. Null if none is
  // known.
  [[nodiscard]] const GpuTime* main_time() const;
  [[nodiscard]] double share(double part_ns) const { return weight_ns > 0 ? part_ns / weight_ns : 0; }
};

// Adds to a total that stays unknown until something is known of it.
void add_known(std::optional<uint64_t>& total, std::optional<uint64_t> part);

}  // namespace warpwise::reporter
