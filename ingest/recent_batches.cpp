#include "ingest/recent_batches.h"

namespace warpwise::ingest {
namespace {

constexpr size_t kMostBytesOfProcess = size_t{64} << 20;
constexpr size_t kMostEndedProcesses = 256;
// Records come late, and a batch holds a quarter of a second of them.
constexpr uint64_t kLatenessNs = 1'000'000'000;

// More launches and copies would tell nothing new of that time, and take long to read.
uint64_t most_work_in(uint64_t span_ns) {
  constexpr uint64_t kLeast = 100'000;
  constexpr uint64_t kNsEach = 50'000;
  return std::max(kLeast, span_ns / kNsEach);
}

uint64_t start_of(const proto::Batch& batch) {
  uint64_t start_ns = 0;
  proto::for_each_table([&]<typename Row>() {
    batch.tables.of<Row>().for_each([&](const Row& row) { start_ns = std::max(start_ns, row.start_ns); }, 1);
  });
  return start_ns;
}

// Whether a reader of the last `span_ns` has enough without the batches before this one.
bool is_enough(uint64_t span_ns, uint64_t age_ns, uint64_t work_from_here) {
  return age_ns >= span_ns + kLatenessNs || work_from_here >= most_work_in(span_ns);
}

}  // namespace

void RecentBatches::forget_old(Process& process) const {
  for (std::deque<Kept>& batches = process.batches; batches.size() > 1; batches.pop_front()) {
    const uint64_t age_ns = batches.back().start_ns - batches[1].start_ns;
    if (!is_enough(kept_ns_, age_ns, process.work - batches[0].work) && process.bytes <= kMostBytesOfProcess)
      return;
    process.work -= batches[0].work;
    process.bytes -= batches[0].framed.size();
  }
}

void RecentBatches::add(const proto::Batch& batch, std::string_view framed) {
  const uint64_t id = batch.records.process_id();
  // The collector's own batches can come after the process has been forgotten.
  if (id == 0 || (framed.empty() && !processes_.contains(id))) return;
  Process& process = processes_.try_emplace(id, Process{Introduction(id), batch.earlier}).first->second;
  if (batch.records.is_restated() && !process.batches.empty()) return;
  process.so_far.add(batch);
  if (!batch.tables.empty() && !batch.records.is_restated()) {
    const uint64_t work = batch.tables.of<proto::Launch>().size() + batch.tables.of<proto::Transfer>().size();
    const uint64_t start_ns =
        std::max(start_of(batch), process.batches.empty() ? 0 : process.batches.back().start_ns);
    process.batches.push_back({std::string(framed), start_ns, process.counts, work});
    process.work += work;
    process.bytes += framed.size();
    process.has_ended = false;
    newest_ns_ = std::max(newest_ns_, start_ns);
    forget_old(process);
  }
  proto::for_each_table([&]<typename Row>() {
    process.counts.of<Row>() = std::max(process.counts.of<Row>(), batch.counts.of<Row>());
  });
  if (batch.records.process_end()) end(id);
}

void RecentBatches::end(uint64_t process_id) {
  if (const auto found = processes_.find(process_id); found != processes_.end())
    found->second.has_ended = true;
  std::vector<std::pair<uint64_t, uint64_t>> ended;  // the time of its last batch, and its id
  for (const auto& [id, process] : processes_) {
    if (process.has_ended)
      ended.emplace_back(process.batches.empty() ? 0 : process.batches.back().start_ns, id);
  }
  std::ranges::sort(ended, std::greater());
  for (size_t place = 0; const auto& [last_ns, id] : ended) {
    if (++place > kMostEndedProcesses || is_enough(kept_ns_, newest_ns_ - last_ns, 0)) processes_.erase(id);
  }
}

std::string RecentBatches::trace(uint64_t span_ns) {
  std::string bytes = proto::stream_header();
  for (const auto& [id, process] : processes_) {
    const std::deque<Kept>& batches = process.batches;
    auto first = batches.end();
    for (uint64_t work = 0; first != batches.begin();) {
      work += (--first)->work;
      if (is_enough(span_ns, batches.back().start_ns - first->start_ns, work)) break;
    }
    bytes += process.so_far.definitions(frames_, first == batches.end() ? process.counts : first->earlier);
    for (; first != batches.end(); ++first) bytes += first->framed;
    bytes += process.so_far.live_memory(frames_);
    proto::Batch last;
    last.records.set_process_id(id);
    last.records.set_process_end(true);
    bytes += process.has_ended ? frames_.encode(last.serialised()) : process.so_far.continuation(frames_);
  }
  proto::Batch last;
  last.records.set_trace_end(true);
  return bytes + frames_.encode(last.serialised());
}

}  // namespace warpwise::ingest
