#include "collector/metrics.h"

#include <fmt/core.h>

#include <utility>

#include "collector/prometheus_text.h"
#include "text/plain_text.h"

namespace warpwise::collector {
namespace {

constexpr size_t kMaxLabelBytes = 200;
constexpr const char* kOther = "(other)";

// Once the text is printable, these two are all that the format needs escaped.
std::string label_of(std::string_view name) {
  std::string label;
  for (const char letter : printable(name.substr(0, kMaxLabelBytes))) {
    if (letter == '\\' || letter == '"') label += '\\';
    label += letter;
  }
  return label.empty() ? "(unnamed)" : label;
}

std::string single(std::string_view name, std::string_view help, uint64_t value) {
  return heading(name, help) + fmt::format("warpwise_{} {}\n", name, value);
}

}  // namespace

void Metrics::Weighted::add(std::optional<double> occupancy, double gpu_ns) {
  if (!occupancy) return;
  sum_ns += *occupancy * gpu_ns;
  known_ns += gpu_ns;
}

// A kernel gives up its place only when no process has it and its last values have been scraped.
bool Metrics::retire_one() {
  auto oldest = series_.end();
  for (auto entry = series_.begin(); entry != series_.end(); ++entry) {
    const uint64_t last_used = entry->second->last_used;
    if (entry->first == kOther || entry->second.use_count() > 1 || last_used == scrapes_ ||
        !entry->second->has_shown_values)
      continue;
    if (oldest == series_.end() || last_used < oldest->second->last_used) oldest = entry;
  }
  if (oldest == series_.end()) return false;
  series_.erase(oldest);
  return true;
}

std::shared_ptr<Metrics::Series> Metrics::series_for(const ingest::KernelName& name) {
  std::string label = label_of(name.brief);
  const bool is_full = series_.size() - series_.count(kOther) >= max_kernels_;
  if (!series_.contains(label) && is_full && !retire_one()) label = kOther;
  std::shared_ptr<Series>& series = series_[label];
  if (!series) series = std::make_shared<Series>();
  return series;
}

void Metrics::define(Stream& stream, const proto::Batch& batch) {
  stream.definitions.add(batch.records, stream.interned, [&](const ingest::Definition& given) {
    std::shared_ptr<Series>& series = stream.series[given.launch.name.get()];
    if (!series) series = series_for(*given.launch.name);
    return Configuration{series.get(), ingest::residency_of(given.launch, given.facts).fraction, std::nullopt,
                         given.device.ordinal};
  });
  auto& configurations = stream.definitions.configurations;
  for (const wire::CallStack& stack : batch.records.call_stacks()) configurations.at(stack.configuration());
  for (const proto::Measurement& measurement : batch.measurements) {
    Configuration& configuration = configurations.at(measurement.configuration);
    const std::optional<double> achieved = measurement.achieved_occupancy;
    if (achieved >= 0 && achieved <= 1) configuration.measured = achieved;
  }
}

void Metrics::add_launch(const Configuration& configuration, const proto::Launch& launch) {
  Series& series = *configuration.series;
  ++series.launches;
  if (launch.is(wire::LAUNCH_UNTIMED) ||
      (launch.is(wire::LAUNCH_LIGHT) && launch.duration_ns < proto::kShortestSampleNs))
    return;
  const double gpu_ns = static_cast<double>(launch.duration_ns) * static_cast<double>(launch.stands_for());
  (launch.is_sampled() ? series.sampled_ns : series.exact_ns) += gpu_ns;
  series.theoretical.add(configuration.theoretical, gpu_ns);
  series.measured.add(configuration.measured, gpu_ns);
}

void Metrics::receive(StreamId id, const proto::Batch& batch, std::string_view /*framed*/) {
  const std::lock_guard lock(mutex_);
  Stream& stream = streams_[id];
  define(stream, batch);
  auto& configurations = stream.definitions.configurations;
  batch.tables.of<proto::Launch>().for_each([&](proto::Launch& launch) {
    const Configuration& configuration = configurations.at(launch.configuration);
    stream.early_starts.trim(launch, configuration.gpu);
    add_launch(configuration, launch);
  });
  for (const wire::Rejection& rejection : batch.records.rejections())
    configurations.at(rejection.configuration()).series->rejected += rejection.count();

  if (batch.records.has_process()) stream.pid = batch.records.process().pid();
  // The ledger would take a device that was never defined for GPU 0.
  batch.tables.of<proto::MemoryEvent>().for_each([&](const proto::MemoryEvent& event) {
    if (event.has_device()) stream.definitions.devices.at(event.device);
  });
  stream.memory.add(batch);

  stream.progress.add(batch);
  const uint64_t lost = std::max(stream.lost_launches, stream.progress.lost<proto::Launch>());
  lost_launches_ += lost - std::exchange(stream.lost_launches, lost);
}

void Metrics::end_stream(StreamId id, bool was_cut_off) {
  const std::lock_guard lock(mutex_);
  const auto ended = streams_.extract(id);
  if (!ended) return;
  if (!ended.mapped().progress.has_ended() && !was_cut_off) ++unfinished_processes_;
  for (const auto& [name, series] : ended.mapped().series) series->last_used = scrapes_;
}

// A process that has lost events has no figures until it next states what is live.
std::string Metrics::memory_text() const {
  // Two containers can each have a process with the same id.
  std::map<std::string, uint64_t> bytes;
  std::map<std::string, uint64_t> failures;
  for (const auto& [id, stream] : streams_) {
    for (const auto& [ordinal, gpu] : stream.memory.gpus()) {
      const std::string labels = fmt::format(R"(pid="{}",gpu="{}")", stream.pid, ordinal);
      failures[labels] += gpu.failures;
      if (!stream.memory.is_known()) continue;
      const ingest::MemoryParts parts = gpu.parts();
      for (const auto& [owner, held] : {std::pair("tensors", parts.tensors),
                                        {"cached", parts.cached},
                                        {"pools", parts.pools},
                                        {"others", parts.others},
                                        {"managed", parts.managed},
                                        {"pinned", parts.pinned}})
        bytes[fmt::format(R"({},owner="{}")", labels, owner)] += held;
    }
  }
  return family("memory_bytes", "Memory that a connected process has allocated.", bytes) +
         family("memory_failures_total", "Allocations of a connected process that found no room.", failures);
}

std::string Metrics::scrape(uint64_t unwritten_launches) {
  const std::lock_guard lock(mutex_);
  ++scrapes_;
  std::string text;
  using Value = std::function<double(const Series&)>;
  const auto by_kernel = [&](std::string_view name, std::string_view help,
                             std::initializer_list<std::pair<std::string_view, Value>> members) {
    text += heading(name, help);
    for (const auto& [label, series] : series_) {
      for (const auto& [more, value] : members)
        text += fmt::format("warpwise_{}{{kernel=\"{}\"{}}} {}\n", name, label, more,
                            series->has_been_scraped ? value(*series) : 0);
    }
  };
  by_kernel("kernel_launches_total", "Launches recorded.",
            {{"", [](const Series& series) { return static_cast<double>(series.launches); }}});
  by_kernel("kernel_rejected_launches_total", "Launches that the driver refused.",
            {{"", [](const Series& series) { return static_cast<double>(series.rejected); }}});
  by_kernel("kernel_gpu_seconds_total",
            "GPU time: of each launch, or scaled up from the light mode's samples.",
            {{R"(,timing="exact")", [](const Series& series) { return series.exact_ns / 1e9; }},
             {R"(,timing="sampled")", [](const Series& series) { return series.sampled_ns / 1e9; }}});
  by_kernel(
      "kernel_occupied_seconds_total", "GPU time multiplied by occupancy, where that is known.",
      {{R"(,occupancy="theoretical")", [](const Series& series) { return series.theoretical.sum_ns / 1e9; }},
       {R"(,occupancy="measured")", [](const Series& series) { return series.measured.sum_ns / 1e9; }}});
  by_kernel(
      "kernel_occupancy_known_seconds_total", "GPU time for which occupancy is known.",
      {{R"(,occupancy="theoretical")",
        [](const Series& series) { return series.theoretical.known_ns / 1e9; }},
       {R"(,occupancy="measured")", [](const Series& series) { return series.measured.known_ns / 1e9; }}});
  // rate() counts only what a series gains after its first sample, so that sample is 0.
  for (const auto& [label, series] : series_)
    series->has_shown_values = std::exchange(series->has_been_scraped, true);
  return text + memory_text() +
         single("lost_launches_total", "Launches that a process counted and could not send.",
                lost_launches_) +
         single("unwritten_launches_total", "Launches that could not be written to the trace.",
                unwritten_launches) +
         single("unfinished_processes_total", "Connections that ended with no end record.",
                unfinished_processes_) +
         single("processes", "Processes that are connected.", streams_.size());
}

}  // namespace warpwise::collector
