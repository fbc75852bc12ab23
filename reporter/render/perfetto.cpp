#include "reporter/render/perfetto.h"

#include <fmt/core.h>

#include <algorithm>

#include "reporter/model/units.h"
#include "reporter/names/call_site.h"
#include "reporter/read/inputs.h"
#include "reporter/render/json.h"
#include "reporter/render/perfetto_memory.h"
#include "reporter/view/limiters.h"
#include "reporter/view/recording.h"

namespace warpwise::reporter {
namespace {

using Arguments = PerfettoWriter::Arguments;
using Id = PerfettoWriter::Id;
using Row = PerfettoWriter::Row;

constexpr size_t kMaxRangeDepth = 64;

// Draws NVTX ranges over the launches that were made in them. Launches carry only a range's path, so two
// ranges of one name with no other launch between them come out as one.
class RangeOverlay {
 public:
  RangeOverlay(Id parent, std::string name) : parent_(parent), name_(std::move(name)) {}

  void add(PerfettoWriter& writer, const std::string* path, uint64_t start_ns, uint64_t end_ns) {
    const bool is_in_order = open_.empty() || start_ns >= open_.back().start_ns;
    if (path != path_ || !is_in_order) {
      const std::vector<std::string> names = names_in(path);
      size_t kept = 0;
      while (is_in_order && kept < std::min(names.size(), open_.size()) && names[kept] == open_[kept].name)
        ++kept;
      close(writer, kept);
      for (size_t depth = kept; depth < names.size(); ++depth) open_.push_back({names[depth], start_ns});
      path_ = path;
    }
    for (OpenSlice& range : open_) range.end_ns = std::max(range.end_ns, end_ns);
  }

  void close(PerfettoWriter& writer, size_t kept) {
    if (rows_.size() < open_.size()) rows_.resize(open_.size(), {parent_, name_});
    for (size_t depth = kept; depth < open_.size(); ++depth) {
      const OpenSlice& range = open_[depth];
      writer.slice(rows_[depth], range.start_ns, range.end_ns - range.start_ns, writer.event_name(range.name),
                   {});
    }
    open_.resize(kept);
  }

 private:
  struct OpenSlice {
    std::string name;
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
  };

  static std::vector<std::string> names_in(const std::string* path) {
    std::vector<std::string> names;
    for (size_t start = 0, end = 0; path != nullptr && end != std::string::npos; start = end + 1) {
      end = names.size() + 1 < kMaxRangeDepth ? path->find('/', start) : std::string::npos;
      names.push_back(path->substr(start, end - start));
    }
    return names;
  }

  Id parent_;
  std::string name_;
  const std::string* path_ = nullptr;
  std::vector<OpenSlice> open_;
  std::vector<Row> rows_;  // by depth
};

// Only an exact row's start is a time on the GPU, so the others must not share its track.
enum class Clock : uint8_t { kExact, kSample, kUntimed };

Clock clock_of(const proto::Launch& launch) {
  if ((launch.flags & wire::LAUNCH_UNTIMED) != 0) return Clock::kUntimed;
  return (launch.flags & wire::LAUNCH_LIGHT) != 0 ? Clock::kSample : Clock::kExact;
}

class TimelineRenderer {
 public:
  TimelineRenderer(const Analyses& analyses, const PerfettoOptions& options, std::ostream& out)
      : recording_(analyses.recording),
        figures_(analyses.get<KernelAnalysis>()),
        options_(options),
        writer_(out) {}

  void add_remarks(const Summary& summary) {
    uint64_t first_ns = UINT64_MAX;
    for (const Recording::RunState& run : recording_.runs) first_ns = std::min(first_ns, run.first_launch_ns);
    Row row{0, "About this recording"};
    for (const auto& [lead, texts] : {std::pair("incomplete: ", summary.why_incomplete),
                                      {"lost: ", loss_texts(summary)},
                                      {"note: ", note_texts(summary)}}) {
      for (const std::string& text : texts)
        writer_.instant(row, first_ns == UINT64_MAX ? 0 : first_ns, writer_.event_name(lead + text), {});
    }
  }

  void add(Source& source, const proto::Batch& batch) {
    const auto is_wanted = [&, origin = origin_ns(recording_.runs, source.process->run)](uint64_t start_ns) {
      return options_.window.holds(start_ns, origin);
    };
    proto::for_each_table([&]<typename Item>() {
      batch.tables.of<Item>().for_each([&](const Item& row) {
        if constexpr (std::is_same_v<Item, proto::MemoryEvent>) {
          add_memory_event(source, row, is_wanted(row.start_ns));
        } else if (is_wanted(row.start_ns)) {
          this->add_row(source, row);
        }
      });
    });
    for (const wire::GraphLaunch& graph : batch.records.graph_launches()) {
      if (is_wanted(graph.start_ns())) add_graph(source, graph);
    }
  }

  void finish() {
    for (Stream& stream : streams_) stream.ranges.close(writer_, 0);
  }

 private:
  struct KernelSlice {
    bool is_wanted = true;
    Id name = 0;
    Arguments arguments;
  };
  struct Stream {
    Row work;
    RangeOverlay ranges;
  };
  struct ProcessTracks {
    Id track = 0;
    std::map<uint32_t, Id> devices;                      // by ordinal
    std::map<std::pair<uint32_t, size_t>, Row> threads;  // by id and depth
    std::map<uint32_t, Row> calls;                       // by thread
    std::map<uint32_t, Row> samples;                     // by thread
    std::map<std::pair<uint32_t, const Entry*>, Arguments> sites;
    Row graphs;
    Row exact_graphs;
    MemoryTracks memory;
  };

  ProcessTracks& process_of(const Source& source) {
    ProcessTracks& process = processes_[source.process];
    if (process.track != 0) return process;
    const std::string run =
        recording_.runs.size() > 1 ? fmt::format("Run {}: ", source.process->run + 1) : "";
    process.track = writer_.add_track(0, run + source.process->label());
    process.graphs = {process.track, "Graph launches, placed at their calls"};
    process.exact_graphs = {process.track, "Graph launches"};
    return process;
  }

  Stream& stream_of(const Source& source, uint32_t gpu, Clock clock, uint64_t number) {
    Stream*& stream = streams_by_key_[{source.process, gpu, clock, clock == Clock::kUntimed ? 0 : number}];
    if (stream != nullptr) return *stream;
    ProcessTracks& process = process_of(source);
    Id& device = process.devices[gpu];
    if (device == 0) device = writer_.add_track(process.track, source.process->gpu_label(gpu));
    std::string name = fmt::format("Stream {}", number);
    if (clock == Clock::kSample) name += ", samples placed at their calls";
    if (clock == Clock::kUntimed) name = "Untimed, placed near their calls";
    stream = &streams_.emplace_back(Stream{{device, name}, {device, name + ": NVTX"}});
    return *stream;
  }

  Arguments arguments_of(const Configuration& figures) {
    Arguments arguments;
    writer_.add_text(arguments, "name", figures.name->full);
    for (const auto& [name, extent] :
         {std::pair("grid", figures.grid), {"block", figures.block}, {"cluster", figures.cluster}}) {
      if (extent) writer_.add_text(arguments, name, to_string(*extent));
    }
    for (const auto& [name, count] : {std::pair("registers", figures.registers),
                                      {"static_shared_bytes", figures.static_shared_bytes},
                                      {"dynamic_shared_bytes", figures.dynamic_shared_bytes},
                                      {"local_bytes", figures.local_bytes}}) {
      if (count) writer_.add_count(arguments, name, *count);
    }
    if (figures.theoretical_occupancy)
      writer_.add_fraction(arguments, "theoretical_occupancy", *figures.theoretical_occupancy);
    if (figures.occupancy)
      writer_.add_text(arguments, "limiters", joined(limiter_names(*figures.occupancy), "+"));
    if (const auto achieved = figures.achieved_occupancy()) {
      writer_.add_fraction(arguments, "achieved_occupancy", *achieved);
      writer_.add_text(arguments, "achieved_source", achieved_source(figures));
    }
    return arguments;
  }

  const KernelSlice& kernel_of(const Entry& entry) {
    const auto [known, added] = kernels_.try_emplace(&entry);
    KernelSlice& kernel = known->second;
    if (!added) return kernel;
    kernel.is_wanted = !options_.kernels || options_.kernels->matches(*entry.launch.name);
    if (kernel.is_wanted)
      kernel = {true, writer_.event_name(entry.launch.name->brief), arguments_of(figures_.figures_of(entry))};
    return kernel;
  }

  // A launch with no site of its own has that of its kernel's first launch.
  const Arguments& site_arguments(const Source& source, uint32_t id, const Entry* entry = nullptr) {
    const auto [known, added] = process_of(source).sites.try_emplace({id, id == 0 ? entry : nullptr});
    if (!added) return known->second;
    const bool is_of_first = id == 0 && entry != nullptr;
    const std::optional<CallSite> site =
        is_of_first ? recording_.call_site_of(entry->launch) : source.process->call_site(id);
    if (site)
      writer_.add_text(known->second, is_of_first ? "first_call_site" : "call_site", call_site_text(*site));
    return known->second;
  }

  void add_memory_event(Source& source, const proto::MemoryEvent& event, bool is_wanted) {
    ProcessTracks& process = process_of(source);
    process.memory.add(writer_, process.track, *source.process, event,
                       event.has_device() ? source.ids.devices.at(event.device).ordinal : 0, is_wanted);
  }

  void add_row(const Source& source, const proto::Call& call) {
    constexpr const char* kNames[] = {
        "call",         "wait",         "allocate", "free", "load", "captured launch", "held by warpwise",
        "not recorded", "host function"};
    static_assert(std::size(kNames) == wire::CallKind_ARRAYSIZE);
    ProcessTracks& process = process_of(source);
    const auto [row, added] = process.calls.try_emplace(call.thread);
    if (added) row->second = {process.track, fmt::format("Thread {}: CUDA calls", call.thread)};
    writer_.slice(row->second, call.start_ns, call.duration_ns, writer_.event_name(kNames[call.kind]),
                  site_arguments(source, call.site));
  }

  void add_row(const Source& source, const proto::HostSample& sample) {
    ProcessTracks& process = process_of(source);
    const auto [row, added] = process.samples.try_emplace(sample.thread);
    if (added) row->second = {process.track, fmt::format("Thread {}: samples", sample.thread)};
    Arguments arguments = site_arguments(source, sample.site);
    writer_.add_count(arguments, "samples", sample.count);
    if (const auto holder = source.process->call_site(sample.gil_holder))
      writer_.add_text(arguments, "gil_holder", call_site_text(*holder));
    place(row->second, sample.duration_ns > 0, sample.start_ns, sample.duration_ns,
          writer_.event_name(std::string(state_words(sample.state))), arguments);
  }

  void add_row(Source& source, const proto::Launch& launch) {
    const Source::Configuration& configuration = source.ids.configurations.at(launch.configuration);
    const Clock clock = clock_of(launch);
    // Its graph is drawn whole.
    if (clock == Clock::kUntimed && (launch.flags & wire::LAUNCH_IN_SAMPLED_GRAPH) != 0) return;
    Stream& stream = stream_of(source, configuration.gpu, clock, launch.stream);
    const std::string* path = source.ids.range(launch.range);
    if (clock != Clock::kSample) {
      stream.ranges.add(writer_, path, launch.start_ns,
                        std::max(launch.start_ns, launch.start_ns + launch.duration_ns));
    }
    const KernelSlice& kernel = kernel_of(*configuration.entry);
    if (!kernel.is_wanted) return;

    Arguments arguments = kernel.arguments;
    arguments.bytes += site_arguments(source, launch.site, configuration.entry).bytes;
    if (path != nullptr) writer_.add_text(arguments, "nvtx_range", *path);
    if ((launch.flags & wire::LAUNCH_IN_GRAPH) != 0) writer_.add_count(arguments, "in_graph", 1);
    if ((launch.flags & wire::LAUNCH_SERIALISED) != 0) writer_.add_count(arguments, "serialised", 1);
    if (clock == Clock::kSample) {
      writer_.add_text(
          arguments, "timing",
          timing_name(launch.duration_ns < proto::kShortestSampleNs ? Timing::kTooShort : Timing::kSampled));
    }
    place(stream.work, clock != Clock::kUntimed, launch.start_ns, launch.duration_ns, kernel.name, arguments);
  }

  void add_row(Source& source, const proto::Transfer& transfer) {
    if ((transfer.flags & wire::TRANSFER_IN_SAMPLED_GRAPH) != 0) return;
    const bool is_timed = (transfer.flags & wire::TRANSFER_UNTIMED) == 0;
    Stream& stream = stream_of(source, source.ids.devices.at(transfer.device).ordinal,
                               is_timed ? Clock::kExact : Clock::kUntimed, transfer.stream);
    Arguments arguments = site_arguments(source, transfer.site);
    if ((transfer.flags & wire::TRANSFER_UNSIZED) == 0) writer_.add_count(arguments, "bytes", transfer.bytes);
    if ((transfer.flags & wire::TRANSFER_PINNED) != 0) writer_.add_count(arguments, "pinned", 1);
    place(stream.work, is_timed, transfer.start_ns, transfer.duration_ns,
          writer_.event_name(std::string(kTransferNames[transfer.kind])), arguments);
  }

  void add_row(Source& source, const proto::Span& span) {
    const std::string path = span.range == 0 ? "" : *source.ids.range(span.range);
    const size_t name_at = span.name_bytes == 0
                               ? path.rfind('/') + 1
                               : path.size() - std::min<size_t>(path.size(), span.name_bytes);
    ProcessTracks& process = process_of(source);
    const auto [row, added] = process.threads.try_emplace(
        {span.thread, std::ranges::count(std::string_view(path).substr(0, name_at), '/')});
    if (added) row->second = {process.track, fmt::format("Thread {}: NVTX", span.thread)};
    writer_.slice(row->second, span.start_ns, span.duration_ns, writer_.event_name(path.substr(name_at)), {});
  }

  void add_graph(const Source& source, const wire::GraphLaunch& graph) {
    const bool is_exact = graph.device() != 0;
    Arguments arguments = site_arguments(source, graph.site());
    writer_.add_count(arguments, "kernels", graph.kernels());
    place(is_exact ? process_of(source).exact_graphs : process_of(source).graphs, graph.has_duration_ns(),
          graph.start_ns(), graph.duration_ns(), writer_.event_name(fmt::format("graph {}", graph.graph())),
          arguments);
  }

  void place(Row& row, bool is_timed, uint64_t start_ns, uint64_t duration_ns, Id name,
             const Arguments& arguments) {
    if (is_timed) return writer_.slice(row, start_ns, duration_ns, name, arguments);
    writer_.instant(row, start_ns, name, arguments);
  }

  const Recording& recording_;
  const KernelAnalysis& figures_;
  const PerfettoOptions& options_;
  PerfettoWriter writer_;
  std::unordered_map<const Entry*, KernelSlice> kernels_;
  std::map<const Process*, ProcessTracks> processes_;
  std::deque<Stream> streams_;
  std::map<std::tuple<const Process*, uint32_t, Clock, uint64_t>, Stream*> streams_by_key_;
};

}  // namespace

void render_perfetto(const std::vector<std::string>& paths, Analyses& analyses, const Summary& summary,
                     const PerfettoOptions& options, std::ostream& out) {
  TimelineRenderer renderer(analyses, options, out);
  renderer.add_remarks(summary);
  for (size_t number = 0; number < paths.size(); ++number) {
    IdResolver resolver(analyses.recording.first_runs[number]);
    Input(paths[number]).read_batches(number, [&](const proto::Batch& batch) {
      if (Source* source = resolver.define(batch.records, analyses.recording)) renderer.add(*source, batch);
    });
  }
  renderer.finish();
}

}  // namespace warpwise::reporter
