#include "inject/tuning/replay/reachable_memory.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "inject/tuning/relaunch/launch.h"
#include "inject/tuning/relaunch/tuning_driver.h"

namespace warpwise::inject {
namespace {

// The host can touch managed or pinned memory with no call of the driver, so a trial cannot pause a thread
// that does.
bool has_other_threads() {
  size_t threads = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    if (!name.starts_with("cuda-EvtHandlr") && !name.starts_with("cuda0")) ++threads;
  }
  return threads > 1;
}

bool is_readable_here(uint64_t address) {
  const CUmemLocation here{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = current_device()};
  unsigned long long access = 0;
  return tuning_driver().mem_get_access(&access, &here, address) == CUDA_SUCCESS && access != 0;
}

// A pool gives the memory of its own GPU, whichever context asks.
bool is_on_this_gpu(uint64_t address) {
  int ordinal = 0;
  return driver().pointer_get_attribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address) !=
             CUDA_SUCCESS ||
         ordinal == current_device();
}

template <typename Item>
const Item* last_from(const std::vector<Item>& ranges, uint64_t address) {
  const auto after = std::ranges::upper_bound(ranges, address, {}, &MemoryRange::address);
  return after == ranges.begin() ? nullptr : &*std::prev(after);
}

}  // namespace

bool ReachableMemory::can_save(uint64_t address) const {
  const MemoryRange* range = last_from(savable, address);
  return range != nullptr && address <= range->end();
}

std::vector<MemoryRange> ReachableMemory::savable_parts(std::span<const MemoryRange> ranges) const {
  std::vector<MemoryRange> parts;
  for (const MemoryRange& range : ranges) {
    for (const MemoryRange& known : savable) {
      const uint64_t first = std::max(range.address, known.address);
      const uint64_t end = std::min(range.end(), known.end());
      if (first < end) parts.push_back({first, end - first});
    }
  }
  return parts;
}

std::optional<ReachableMemory::Unsavable> ReachableMemory::unsavable_at(uint64_t address) const {
  const Unsavable* range = last_from(unsavable, address);
  if (range != nullptr && address <= range->end()) return *range;
  const MemoryRange* of_host = last_from(pageable, address);
  const MemoryRange* in_watch = last_from(watched, address);
  if (of_host == nullptr || address > of_host->end() || can_save(address) ||
      (in_watch != nullptr && address <= in_watch->end()))
    return std::nullopt;
  return Unsavable{*of_host, "host memory, which this GPU can write directly"};
}

MemoryRange ReachableMemory::unsavable_span() const {
  uint64_t first = UINT64_MAX;
  uint64_t end = 0;
  const auto add = [&](const auto& ranges) {
    if (ranges.empty()) return;
    first = std::min(first, ranges.front().address);
    end = std::max(end, ranges.back().end());
  };
  add(unsavable);
  add(pageable);
  return end == 0 ? MemoryRange() : MemoryRange{first, end - first};
}

ReachableMemory reachable_memory(MemoryMap& memory) {
  using Kind = MemoryMap::Kind;
  using Pinned = ReachableMemory::Pinned;
  const auto regions = memory.regions();
  CUcontext context = current_context();
  const bool is_alone = !has_other_threads() && std::ranges::all_of(regions, [&](const auto& entry) {
    return entry.second.context == context || entry.second.kind != Kind::kAllocated ||
           !is_cuda_address(entry.first);
  });

  ReachableMemory reachable;
  for (const auto& [address, region] : regions) {
    // An id is never given twice, so this drops what a reset or an unload has freed.
    if (region.buffer_id != 0 && region.buffer_id != attribute_of(address, CU_POINTER_ATTRIBUTE_BUFFER_ID))
      continue;
    const MemoryRange range{address, region.bytes};
    const char* unsavable = nullptr;
    Pinned pinned = Pinned::kNo;
    if (region.kind == Kind::kOfGraph) {
      unsavable = "memory that belongs to a graph";
    } else if (attribute_of(address, CU_POINTER_ATTRIBUTE_IS_MANAGED) != 0) {
      if (is_alone) reachable.managed_bytes += range.bytes;
      if (!is_alone) unsavable = "managed memory, which the program's other threads or GPUs could write";
    } else if (region.kind == Kind::kHost || region.kind == Kind::kRegistered) {
      unsavable = "mapped host memory that the GPU knows by another address";
      // Registered memory may be a file's, or another process's too.
      if (attribute_of(address, CU_POINTER_ATTRIBUTE_DEVICE_POINTER) == address &&
          attribute_of(address, CU_POINTER_ATTRIBUTE_HOST_POINTER) == address)
        pinned = is_alone && region.kind == Kind::kHost ? Pinned::kPrivate : Pinned::kShared;
    } else if (attribute_of(address, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) == CU_MEMORYTYPE_HOST) {
      unsavable = "mapped host memory";
    } else if (region.kind == Kind::kMapped ? !is_readable_here(address)
                                            : region.context != context || !is_on_this_gpu(address)) {
      unsavable = "memory of another context or GPU";
    }
    if (unsavable == nullptr) reachable.savable.push_back(range);
    if (unsavable != nullptr) reachable.unsavable.push_back({range, unsavable, pinned});
  }
  return reachable;
}

}  // namespace warpwise::inject
