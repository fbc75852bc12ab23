#include "reporter/render/perfetto_memory.h"

#include <fmt/core.h>

namespace warpwise::reporter {

void MemoryTracks::add(PerfettoWriter& writer, PerfettoWriter::Id parent, const Process& process,
                       const proto::MemoryEvent& event, uint32_t ordinal, bool is_wanted) {
  ledger_.add(event, ordinal);
  if (is_wanted && event.action == wire::MEMORY_FAIL) {
    PerfettoWriter::Arguments arguments;
    writer.add_count(arguments, "requested_bytes", event.bytes);
    if (const auto site = process.call_site(event.site))
      writer.add_text(arguments, "call_site", call_site_text(*site));
    failures_.parent = parent;
    writer.instant(failures_, event.start_ns, writer.event_name("failed allocation"), arguments);
  }
  if (!is_wanted || !event.has_device() || !ledger_.is_known() ||
      process.progress.lost<proto::MemoryEvent>() > 0)
    return;
  const MemoryParts parts = ledger_.gpus().at(ordinal).parts();
  for (const auto& [owner, bytes] : {std::pair<std::string_view, uint64_t>("tensors", parts.tensors),
                                     {"cached", parts.cached},
                                     {"frameworks' pools", parts.pools},
                                     {"other allocations", parts.others},
                                     {"managed", parts.managed},
                                     {"pinned on the host", parts.pinned}}) {
    Counter& counter = counters_[{ordinal, owner}];
    if (std::exchange(counter.bytes, bytes) == bytes) continue;
    if (counter.track == 0)
      counter.track = writer.add_track(parent, fmt::format("GPU {} memory: {}", ordinal, owner), true);
    writer.counter(counter.track, event.start_ns, bytes);
  }
}

}  // namespace warpwise::reporter
