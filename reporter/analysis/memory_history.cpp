#include "reporter/analysis/memory_history.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kMostMemorySpans = 600;

void add_span(MemoryHistory::Gpu& gpu, const MemoryHistory::Span& span) {
  std::vector<MemoryHistory::Span>& spans = gpu.spans;
  const uint64_t start_ns = span.start_ns / gpu.span_ns * gpu.span_ns;
  if (spans.empty() || start_ns > spans.back().start_ns) {
    spans.emplace_back(span).start_ns = start_ns;
  } else {
    if (span.fullest.live() > spans.back().fullest.live()) spans.back().fullest = span.fullest;
    spans.back().last = span.last;
  }
  if (spans.size() <= kMostMemorySpans) return;
  gpu.span_ns *= 2;
  for (const MemoryHistory::Span& earlier : std::exchange(spans, {})) add_span(gpu, earlier);
}

}  // namespace

void MemoryHistory::Moment::take(const ingest::MemoryLedger& ledger, uint32_t ordinal, uint64_t at_ns) {
  is_taken = true;
  time_ns = at_ns;
  gpu = ledger.gpus().at(ordinal);
  for (const size_t place : changed_.take()) {
    if (const Holding& holding = ledger.holdings()[place]; holding.count > 0) {
      live[place] = holding;
    } else {
      live.erase(place);
    }
  }
}

void MemoryHistory::note_level(Gpu& gpu, uint32_t ordinal, uint64_t time_ns, std::optional<Key> allocated) {
  const ingest::MemoryLedger::Gpu& now = ledger_.gpus().at(ordinal);
  // The last figure for the driver's pool may be out of date.
  const MemoryParts parts = now.parts(0);
  gpu.most_reserved = std::max(gpu.most_reserved, parts.reserved());
  gpu.most_tensors = std::max(gpu.most_tensors, parts.tensors);
  gpu.most_pinned = std::max(gpu.most_pinned, parts.pinned);
  if (keeps_spans_) add_span(gpu, {time_ns, now.parts(), now.parts()});
  if (gpu.peak.is_taken && parts.live() <= gpu.peak.gpu.parts(0).live()) return;
  gpu.peak.take(ledger_, ordinal, time_ns);
  gpu.reached_peak = allocated;
  gpu.at_peak.reset();
}

void MemoryHistory::add_reading(Gpu& gpu, uint32_t ordinal, uint64_t bytes) {
  const ingest::MemoryLedger::Gpu& now = ledger_.gpus().at(ordinal);
  const MemoryParts parts = now.parts();
  const Reading reading{bytes - std::min(bytes, parts.reserved() - parts.managed),
                        now.figure(wire::MEMORY_OF_POOL).value_or(0)};
  gpu.last_reading = reading;
  if (!gpu.first_reading) gpu.first_reading = reading;
  if (!gpu.at_peak) gpu.at_peak = reading;
}

void MemoryHistory::add_failure(Gpu& gpu, const proto::MemoryEvent& event, uint32_t ordinal) {
  gpu.last_failure = {event.kind, event.site};
  Failure& failure = gpu.failures[{event.kind, event.site}];
  failure = {event.start_ns, failure.count + 1, event.bytes};
  gpu.at_failure.take(ledger_, ordinal, event.start_ns);
  gpu.at_failure.is_taken = ledger_.is_known();
  gpu.reading_at_failure = gpu.last_reading;
}

void MemoryHistory::add(const proto::MemoryEvent& event, uint32_t ordinal, bool in_window) {
  if (first_ns_ == 0) first_ns_ = event.start_ns;
  const auto note_all = [&] {
    for (const auto& [each, known] : ledger_.gpus())
      note_level(gpus_[each], each, event.start_ns, std::nullopt);
  };
  if (in_window && !std::exchange(has_been_in_window_, true) && ledger_.is_known()) note_all();

  const std::span<const size_t> changed = ledger_.add(event, ordinal);
  marks_.resize(ledger_.holdings().size());
  for (const size_t place : changed) {
    const Holding& holding = ledger_.holdings()[place];
    Gpu& gpu = gpus_[holding.ordinal];
    gpu.peak.note_change(place);
    gpu.at_failure.note_change(place);
    if (event.action == wire::MEMORY_ALLOCATE) marks_[place].allocate(event.start_ns, event.bytes);
    if (event.action == wire::MEMORY_FREE) marks_[place].free(event.start_ns);
    if (event.action != wire::MEMORY_STATED) continue;
    if (!has_been_known_) marks_[place].begin_with(holding.count);
    has_gaps_ = has_been_known_;
    if (in_window) note_level(gpu, holding.ordinal, event.start_ns, std::nullopt);
  }
  has_stopped_ = has_stopped_ || (has_been_known_ && !ledger_.is_known());
  has_been_known_ = has_been_known_ || ledger_.is_known();
  if (!event.has_device() || event.action == wire::MEMORY_LIVE) return;

  Gpu& gpu = gpus_[ordinal];
  if (event.action == wire::MEMORY_FAIL && in_window) add_failure(gpu, event, ordinal);
  if (!ledger_.is_known()) return;
  if (event.action == wire::MEMORY_OF_PROCESS) add_reading(gpu, ordinal, event.bytes);
  if (!in_window) return;
  if (event.action == wire::MEMORY_OF_POOL)
    gpu.most_reserved = std::max(gpu.most_reserved, ledger_.gpus().at(ordinal).parts().reserved());
  if (event.action == wire::MEMORY_FREE) note_level(gpu, ordinal, event.start_ns, std::nullopt);
  if (event.action != wire::MEMORY_ALLOCATE) return;
  ++(event.kind == wire::MEMORY_TENSOR ? gpu.tensors : gpu.allocations);
  gpu.last_allocation_ns = event.start_ns;
  note_level(gpu, ordinal, event.start_ns, Key{event.kind, event.site});
}

}  // namespace warpwise::reporter
