#include "reporter/analysis/analyses.h"

#include <fmt/core.h>

#include "reporter/model/units.h"
namespace warpwise::reporter {
namespace {

// So few stay in the processor's cache from one analysis to the next.
constexpr size_t kRowsAtOnce = 64;

}  // namespace

// `visit` is a lambda whose template parameter is each analysis that the options ask for.
template <typename Visit>
void Analyses::for_each_analysis(Visit visit) const {
  std::apply(
      [&]<typename... Analysis>(const Analysis&...) {
        ((Analysis::is_wanted(options) ? visit.template operator()<Analysis>() : void()), ...);
      },
      analyses_);
}

template <typename Row>
void Analyses::add_rows(Source& source, Rows<Row> rows) {
  if (rows.empty()) return;
  for_each_analysis([&]<typename Analysis>() {
    if constexpr (requires(Analysis analysis) { analysis.add(source, rows); })
      std::get<Analysis>(analyses_).add(source, rows);
  });
}

template <typename Row>
void Analyses::add_table(Source& source, const proto::Columns<Row>& table) {
  const bool takes_all = options.window.is_whole() || std::is_same_v<Row, proto::Span> ||
                         std::is_same_v<Row, proto::MemoryEvent>;
  Process& process = *source.process;
  uint64_t& first_launch_ns = recording.runs[process.run].first_launch_ns;
  std::array<Row, kRowsAtOnce> rows;
  size_t count = 0;
  table.for_each([&](Row& row) {
    if constexpr (std::is_same_v<Row, proto::Launch>) {
      process.early_ns += source.early_starts.trim(row, source.ids.configurations.at(row.configuration).gpu);
      first_launch_ns = std::min(first_launch_ns, row.start_ns);
      process.any_stream_bits |= row.stream;
      process.all_stream_bits &= row.stream;
    }
    if (takes_all || options.window.holds(row.start_ns, source.origin_ns)) rows[count++] = row;
    if (count == rows.size()) add_rows<Row>(source, {rows.data(), std::exchange(count, 0)});
  });
  add_rows<Row>(source, {rows.data(), count});
}

void Analyses::add(const proto::Batch& batch) {
  const wire::Batch& records = batch.records;
  Source* source = resolver_.define(records, recording);
  recording.add_records(records, resolver_.run(), source == nullptr ? nullptr : source->process);
  if (source == nullptr) return;
  open_sources_.insert(source);
  source->origin_ns = origin_ns(origins_, resolver_.run());
  Process& process = *source->process;
  CallPaths& paths = recording.shared->paths;
  for (const wire::CallStack& site : records.sites()) {
    const CallPath& path = paths.add(site);
    process.sites[site.site()].merge({&path});
    source->may_autotune =
        source->may_autotune || path.is_compiling || path.is_of_xla_thread || path.ends_at_compiled_call;
  }
  for (const wire::Range& range : records.ranges())
    source->has_xla_ranges = source->has_xla_ranges || range.path().starts_with("Xla");
  for (const wire::CallStack& stack : records.call_stacks())
    recording.add_first_launch(source->ids.configurations.at(stack.configuration()).entry->launch,
                               paths.add(stack), process, stack.site());

  proto::for_each_table([&]<typename Row>() { add_table(*source, batch.tables.of<Row>()); });
  for (const wire::GraphLaunch& graph : records.graph_launches()) {
    if (options.window.is_whole() || options.window.holds(graph.start_ns(), source->origin_ns))
      add_rows<wire::GraphLaunch>(*source, {&graph, 1});
  }
  add_rows<proto::Measurement>(*source, batch.measurements);
  for (const wire::KernelSamples& samples : records.kernel_samples())
    add_rows<wire::KernelSamples>(*source, {&samples, 1});
  for (const wire::Rejection& rejection : records.rejections())
    add_rows<wire::Rejection>(*source, {&rejection, 1});

  if (process.progress.read<proto::Launch>() == 0 && batch.tables.of<proto::Launch>().size() > 0)
    process.first_launch_count = batch.counts.of<proto::Launch>();
  process.progress.add(batch);
  if (records.process_end()) end(*source);
}

void Analyses::end(Source& source) {
  open_sources_.erase(&source);
  for_each_analysis([&]<typename Analysis>() {
    if constexpr (requires(Analysis analysis) { analysis.end(source); })
      std::get<Analysis>(analyses_).end(source);
  });
}

void Analyses::end_file() {
  while (!open_sources_.empty()) end(**open_sources_.begin());
  recording.runs.resize(std::max<size_t>(recording.runs.size(), 1));
  resolver_ = IdResolver();
}

void Analyses::merge(Analyses file, size_t first_run) {
  if (recording.first_runs.empty()) {
    *this = std::move(file);
    recording.first_runs.assign(1, first_run);
    return;
  }
  const Moves moves = recording.merge(file.recording, first_run);
  for_each_analysis([&]<typename Analysis>() {
    std::get<Analysis>(analyses_).merge(std::get<Analysis>(file.analyses_), moves);
  });
}

namespace {

std::string selection_text(const Window& window) {
  const auto time_text = [&](uint64_t time_ns) {
    if (!window.is_unix_time) return duration_text(static_cast<double>(time_ns));
    const uint64_t milliseconds = time_ns / 1'000'000 % 86'400'000;
    return fmt::format("{:02}:{:02}:{:02}.{:03}", milliseconds / 3'600'000, milliseconds / 60'000 % 60,
                       milliseconds / 1000 % 60, milliseconds % 1000);
  };
  return "only what starts" + (window.from_ns == 0 ? "" : " from " + time_text(window.from_ns)) +
         (window.to_ns == UINT64_MAX ? "" : " until " + time_text(window.to_ns)) +
         (window.is_unix_time ? " UTC" : " after the first launch");
}

}  // namespace

Summary Analyses::snapshot() const {
  Summary summary = recording.snapshot();
  for_each_analysis([&]<typename Analysis>() { get<Analysis>().snapshot(*this, summary); });
  if (options.window.is_whole()) return summary;
  summary.is_window = true;
  summary.selection = selection_text(options.window);
  if (summary.launches == 0)
    summary.notes.push_back(std::string("no launch falls between --from and --to") +
                            (options.window.is_unix_time ? "" : ", which count from the first launch"));
  return summary;
}

}  // namespace warpwise::reporter
