#pragma once

#include "reporter/analysis/memory_history.h"
#include "reporter/analysis/recording.h"

namespace warpwise::reporter {

// A segment only holds tensors, and pinned memory is the host's.
constexpr bool is_live_data(wire::MemoryKind kind) {
  return kind != wire::MEMORY_SEGMENT && kind != wire::MEMORY_PINNED;
}

// One process's memory, over all the files that have it.
struct ProcessMemory {
  const Process& process;
  std::vector<const MemoryHistory*> files;  // in order of time
  // These three are needed only for a summary.
  const Recording::RunState* run = nullptr;
  const Steps* steps = nullptr;  // null with no loop
  uint64_t last_launch_ns = 0;

  [[nodiscard]] std::set<uint32_t> ordinals() const;
  // Empty if its figures are known.
  [[nodiscard]] std::string why_unknown() const;
  // Of the file with the highest peak. Null if none has one.
  [[nodiscard]] const MemoryHistory::Gpu* with_peak(uint32_t ordinal) const;
  [[nodiscard]] Memory summary(uint32_t ordinal) const;
};

}  // namespace warpwise::reporter
