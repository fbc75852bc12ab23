#include "reporter/read/latest.h"

#include <sstream>

#include "reporter/analysis/analyses.h"
#include "reporter/model/end_of.h"
#include "text/input_error.h"

namespace warpwise::reporter {
namespace {

// Processes send their records at different moments, and are taken to be at work if these are so recent.
constexpr uint64_t kLagNs = 1'000'000'000;

// What is known of a process before the window is chosen.
struct Extent {
  uint64_t first_ns = UINT64_MAX;
  uint64_t last_ns = 0;
  bool has_ended = false;
  bool is_rank = false;
  ingest::MemoryLedger memory;

  void add(const proto::Batch& batch) {
    const auto add_row = [&](const auto& row) {
      first_ns = std::min(first_ns, row.start_ns);
      last_ns = std::max(last_ns, end_of(row.start_ns, row.duration_ns));
    };
    batch.tables.of<proto::Launch>().for_each(add_row);
    batch.tables.of<proto::Transfer>().for_each(add_row);
    has_ended = has_ended || batch.records.process_end();
    is_rank = is_rank || batch.records.process().has_rank();
    // The collector's statement, which has no running count, says all.
    if (batch.counts.of<proto::MemoryEvent>() == 0) memory.add(batch);
  }
};

// Ranks can be compared only over a time for which all of them have sent their records.
std::pair<uint64_t, uint64_t> common_window(const std::map<uint64_t, Extent>& extents, uint64_t span_ns) {
  uint64_t newest_ns = 0;
  for (const auto& [id, extent] : extents) newest_ns = std::max(newest_ns, extent.last_ns);
  const auto before = [](uint64_t time_ns, uint64_t distance_ns) {
    return time_ns - std::min(time_ns, distance_ns);
  };
  uint64_t start_ns = 0;
  uint64_t end_ns = newest_ns;
  for (const auto& [id, extent] : extents) {
    if (!extent.is_rank || extent.has_ended || extent.last_ns < before(newest_ns, kLagNs)) continue;
    start_ns = std::max(start_ns, extent.first_ns);
    end_ns = std::min(end_ns, extent.last_ns);
  }
  if (end_ns <= start_ns) std::tie(start_ns, end_ns) = std::pair(0, newest_ns);
  return {std::max({start_ns, before(end_ns, span_ns), uint64_t{1}}), end_ns};
}

}  // namespace

Latest read_latest(const std::string& trace, uint64_t span_ns, const std::vector<Pattern>& collectives) {
  std::deque<proto::Batch> batches;
  std::map<uint64_t, Extent> extents;
  std::istringstream stream(trace);
  const auto why_cut = proto::read_trace(stream, [&](const proto::Batch& batch) {
    if (batch.records.process_id() != 0) extents[batch.records.process_id()].add(batches.emplace_back(batch));
  });
  if (why_cut) throw InputError(*why_cut);

  const auto [start_ns, end_ns] = common_window(extents, span_ns);
  const ReadOptions options{
      .window = {start_ns, std::max(end_ns, start_ns) + 1, true}, .by_line = true, .with_memory = false};
  Analyses analyses(std::make_shared<Shared>(collectives), options);
  for (; !batches.empty(); batches.pop_front()) analyses.add(batches.front());
  analyses.end_file();

  Latest latest{analyses.snapshot(), {}, span_ns, true};
  std::set<uint32_t> ranks;
  std::map<const Process*, const Extent*> extent_of;
  for (const auto& [key, process] : analyses.recording.processes) extent_of[&process] = &extents[key.second];
  for (const Process* process : analyses.recording.ordered_processes()) {
    const Extent& extent = *extent_of.at(process);
    const bool has_worked = extent.last_ns >= start_ns;
    if (extent.has_ended && !has_worked) continue;
    Latest::Process& added =
        latest.processes.emplace_back(Latest::Process{process->label(), extent.has_ended, extent.last_ns});
    for (const auto& [ordinal, gpu] : extent.memory.gpus()) {
      if (extent.memory.is_known() && !extent.has_ended) added.live_bytes[ordinal] = gpu.parts().live();
    }
    if (extent.is_rank && !ranks.insert(process->facts.rank()).second) latest.is_one_job = false;
  }
  latest.is_one_job = latest.is_one_job && ranks.size() > 1;
  return latest;
}

}  // namespace warpwise::reporter
