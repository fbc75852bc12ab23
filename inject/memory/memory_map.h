#pragma once

#include <cuda.h>

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "formats/offered_launch.h"
#include "inject/memory/memory_range.h"

namespace warpwise::inject {

// The memory that the application has got from the driver, which has no call to list it. Only this keeps
// the addresses and sizes of allocations.
class MemoryMap {
 public:
  enum class Kind : uint8_t { kAllocated, kVariable, kMapped, kHost, kRegistered, kOfGraph };
  struct Region {
    uint64_t bytes;
    Kind kind;
    CUcontext context;
    uint64_t buffer_id;  // 0 if the driver has none
    uint64_t handle;
  };

  // `handle` is that of the physical memory behind a mapping.
  void add(MemoryRange range, Kind kind, uint64_t handle = 0);
  // Whatever starts in the range, but for a graph's memory, which its next launch brings back.
  void remove(MemoryRange range);
  // Their module or context is going.
  void forget_variables();
  // Some context has gone. This keeps the allocations that the driver still knows.
  void forget_freed();
  // From now on something unseen may read or write the process's memory.
  void add_hazard(const char* what);

  // Null if there is none.
  const char* hazard();
  // By their addresses.
  std::map<uint64_t, Region> regions();
  // The memory to which no second address leads, in order of its addresses.
  std::vector<Allocation> allocations();
  // Returns what `work` does with a function from an address to the room for an array there. No memory comes
  // or goes meanwhile.
  template <typename Work>
  auto with_allocations(Work work) {
    const std::lock_guard lock(mutex_);
    return work([this](uint64_t address) { return room_at(address); });
  }
  // Rises at each change after which conditions that held may no longer do so.
  [[nodiscard]] uint64_t revision() const { return revision_; }

 private:
  [[nodiscard]] std::optional<Allocation> as_allocation(uint64_t address, const Region& region) const;
  [[nodiscard]] std::optional<formats::Extent> room_at(uint64_t address) const;

  std::mutex mutex_;
  std::map<uint64_t, Region> regions_;
  const char* hazard_ = nullptr;
  std::set<uint64_t> mapped_handles_;
  bool has_double_mapping_ = false;
  std::atomic<uint64_t> revision_{0};
};

// 0 if the driver has no such value for the address.
uint64_t attribute_of(uint64_t address, CUpointer_attribute attribute);
inline bool is_cuda_address(uint64_t address) {
  return attribute_of(address, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) != 0;
}

}  // namespace warpwise::inject
