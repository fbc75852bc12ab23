#pragma once

#include "reporter/analysis/recording.h"
#include "reporter/render/perfetto_writer.h"

namespace warpwise::reporter {

// One process's memory as Perfetto's counters, by GPU and owner, and its failed allocations as instants.
class MemoryTracks {
 public:
  // It takes all of the process's events, and draws those that are wanted.
  void add(PerfettoWriter& writer, PerfettoWriter::Id parent, const Process& process,
           const proto::MemoryEvent& event, uint32_t ordinal, bool is_wanted);

 private:
  struct Counter {
    PerfettoWriter::Id track = 0;
    uint64_t bytes = 0;
  };

  ingest::MemoryLedger ledger_;
  std::map<std::pair<uint32_t, std::string_view>, Counter> counters_;  // by ordinal and owner
  PerfettoWriter::Row failures_{0, "Out of memory"};
};

}  // namespace warpwise::reporter
