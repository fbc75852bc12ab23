#include "ingest/memory_ledger.h"

#include "text/input_error.h"

namespace warpwise::ingest {
namespace {

// So that no sum can overflow.
constexpr uint64_t kMostBytes = uint64_t{1} << 56;

void check_size(uint64_t bytes) {
  if (bytes > kMostBytes) throw InputError("it holds an impossible amount of memory");
}

}  // namespace

std::optional<uint64_t> MemoryLedger::Gpu::figure(wire::MemoryAction action) const {
  const auto found = figures.find(action);
  return found == figures.end() ? std::nullopt : std::optional(found->second);
}

MemoryParts MemoryLedger::Gpu::parts(uint64_t of_driver_pool) const {
  const auto& of = bytes_by_kind;
  const uint64_t on_streams = of[wire::MEMORY_STREAM_ORDERED];
  const auto unused = [](uint64_t reserved, uint64_t used) { return reserved - std::min(reserved, used); };
  // Without segments, PyTorch's tensors come from the driver's pool.
  const uint64_t tensors_on_streams = of[wire::MEMORY_SEGMENT] == 0 ? of[wire::MEMORY_TENSOR] : 0;
  return {.tensors = of[wire::MEMORY_TENSOR],
          .pools = of[wire::MEMORY_POOL],
          .others = of[wire::MEMORY_PLAIN] + on_streams + of[wire::MEMORY_VIRTUAL] + of[wire::MEMORY_ARRAY] +
                    of[wire::MEMORY_GRAPH],
          .managed = of[wire::MEMORY_MANAGED],
          .cached = unused(of[wire::MEMORY_SEGMENT], of[wire::MEMORY_TENSOR]) +
                    unused(of_driver_pool, on_streams + tensors_on_streams),
          .pinned = of[wire::MEMORY_PINNED]};
}

size_t MemoryLedger::place_of(const proto::MemoryEvent& event, uint32_t ordinal) {
  gpus_.try_emplace(ordinal, Gpu{ordinal, event.device});
  const auto [known, is_new] =
      places_[ordinal].try_emplace(uint64_t{event.site} << 8 | event.kind, holdings_.size());
  if (is_new) holdings_.push_back({ordinal, event.kind, event.site});
  return known->second;
}

void MemoryLedger::set(size_t place, uint64_t count, uint64_t bytes) {
  Holding& holding = holdings_[place];
  if (holding.count == count && holding.bytes == bytes) return;
  check_size(gpus_.at(holding.ordinal).bytes_by_kind[holding.kind] += bytes - holding.bytes);
  holding.count = count;
  holding.bytes = bytes;
  changed_.push_back(place);
  if (count > 0) maybe_live_.add(place);
}

void MemoryLedger::end_statement(uint64_t count) {
  const auto stated = std::exchange(stated_, {});
  is_known_ = std::exchange(stated_events_, 0) == count;
  if (!is_known_) return;
  for (const size_t place : maybe_live_.take()) {
    if (!stated.contains(place)) set(place, 0, 0);
  }
  for (const auto& [place, live] : stated) {
    set(place, live.first, live.second);
    maybe_live_.add(place);
  }
}

std::span<const size_t> MemoryLedger::add(const proto::MemoryEvent& event, uint32_t ordinal) {
  changed_.clear();
  time_ns_ = event.start_ns;
  // A request that failed may be of any size.
  if (event.action != wire::MEMORY_FAIL) check_size(std::max(event.bytes, event.count));
  switch (event.action) {
    case wire::MEMORY_ALLOCATE:
    case wire::MEMORY_FREE: {
      const size_t place = place_of(event, ordinal);
      const auto [gpu, kind, site, count, bytes] = holdings_[place];
      const bool frees = event.action == wire::MEMORY_FREE;
      is_known_ = is_known_ && !(frees && (count == 0 || bytes < event.bytes));
      if (is_known_)
        set(place, frees ? count - 1 : count + 1, frees ? bytes - event.bytes : bytes + event.bytes);
      break;
    }
    case wire::MEMORY_LIVE: {
      // Two contexts on one GPU each have their own.
      auto& [count, bytes] = stated_[place_of(event, ordinal)];
      check_size(std::max(count += event.count, bytes += event.bytes));
      ++stated_events_;
      break;
    }
    case wire::MEMORY_STATED: end_statement(event.count); break;
    case wire::MEMORY_STOP: is_known_ = false; break;
    case wire::MEMORY_OTHER: break;
    default: {
      Gpu& gpu = gpus_.try_emplace(ordinal, Gpu{ordinal, event.device}).first->second;
      if (event.action == wire::MEMORY_FAIL) ++gpu.failures;
      if (event.action != wire::MEMORY_FAIL) gpu.figures[event.action] = event.bytes;
    }
  }
  return changed_;
}

void MemoryLedger::add(const proto::Batch& batch) {
  for (const wire::Device& device : batch.records.devices()) ordinals_[device.id()] = device.ordinal();
  const auto& table = batch.tables.of<proto::MemoryEvent>();
  const uint64_t events = batch.counts.of<proto::MemoryEvent>();
  const uint64_t expected = std::max(events_, batch.earlier.of<proto::MemoryEvent>()) + table.size();
  events_ = std::max(events_, events);
  // The lost events may have come before any of the batch's, or after.
  if (events > expected) {
    is_known_ = false;
    stated_.clear();
    stated_events_ = 0;
    return;
  }
  table.for_each(
      [&](const proto::MemoryEvent& event) { add(event, event.has_device() ? ordinals_[event.device] : 0); });
}

std::vector<proto::MemoryEvent> MemoryLedger::statement() const {
  std::vector<proto::MemoryEvent> events;
  if (!is_known_) return events;
  for (const auto& [ordinal, kind, site, count, bytes] : holdings_) {
    if (count > 0)
      events.push_back({time_ns_, wire::MEMORY_LIVE, gpus_.at(ordinal).device, kind, site, bytes, count});
  }
  events.push_back({.start_ns = time_ns_, .action = wire::MEMORY_STATED, .count = events.size()});
  // The figure for the process belongs to its moment.
  for (const auto& [ordinal, gpu] : gpus_) {
    for (const auto& [action, bytes] : gpu.figures) {
      if (action != wire::MEMORY_OF_PROCESS)
        events.push_back({.start_ns = time_ns_, .action = action, .device = gpu.device, .bytes = bytes});
    }
  }
  return events;
}

}  // namespace warpwise::ingest
