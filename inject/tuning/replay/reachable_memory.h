#pragma once

#include <optional>
#include <span>

#include "inject/memory/memory_map.h"

namespace warpwise::inject {

// All memory that a kernel could address, in order of address.
struct ReachableMemory {
  // Who else can see pinned memory while a trial holds the thread that launches.
  enum class Pinned : uint8_t { kNo, kPrivate, kShared };
  struct Unsavable : MemoryRange {
    const char* what;
    Pinned pinned = Pinned::kNo;
  };
  std::vector<MemoryRange> savable;
  std::vector<Unsavable> unsavable;   // it cannot be copied, or something else may write it meanwhile
  std::vector<MemoryRange> watched;   // pinned memory that must not change, since it cannot be restored
  std::vector<MemoryRange> pageable;  // the host's writable memory, where the GPU can address that
  uint64_t managed_bytes = 0;         // of `savable`, which may have to move to the GPU

  // A pointer just past the end of savable memory counts as inside.
  [[nodiscard]] bool can_save(uint64_t address) const;
  [[nodiscard]] std::vector<MemoryRange> savable_parts(std::span<const MemoryRange> ranges) const;
  [[nodiscard]] std::optional<Unsavable> unsavable_at(uint64_t address) const;
  // From the first address of any such memory to the last.
  [[nodiscard]] MemoryRange unsavable_span() const;
};

// For the current context.
ReachableMemory reachable_memory(MemoryMap& memory);

}  // namespace warpwise::inject
