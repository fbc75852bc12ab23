#include "inject/reshape/memory_map.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "inject/reshape/launch.h"
#include "inject/reshape/reshaping_driver.h"

namespace warpwise::inject::reshape {
namespace {

// The values are of several widths, and the machine is little-endian. 0 if there is none.
uint64_t attribute_of(uint64_t address, CUpointer_attribute attribute) {
  uint64_t value = 0;
  return cuda().pointer_get_attribute(&value, attribute, address) == CUDA_SUCCESS ? value : 0;
}

// The host can touch managed memory with no call of the driver, so no gate holds it off.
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
  return cuda().mem_get_access(&access, &here, address) == CUDA_SUCCESS && access != 0;
}

// A pool gives the memory of its own GPU, whichever context asks.
bool is_on_this_gpu(uint64_t address) {
  int ordinal = 0;
  return cuda().pointer_get_attribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address) !=
             CUDA_SUCCESS ||
         ordinal == current_device();
}

template <typename Item>
const Item* last_from(const std::vector<Item>& spans, uint64_t address) {
  const auto after = std::ranges::upper_bound(spans, address, {}, &Span::address);
  return after == spans.begin() ? nullptr : &*std::prev(after);
}

}  // namespace

bool Territory::owns(uint64_t address) const {
  const Span* span = last_from(own, address);
  return span != nullptr && address <= span->end();
}

const char* Territory::foreign_at(uint64_t address) const {
  const Foreign* span = last_from(foreign, address);
  return span != nullptr && address < span->end() ? span->what : nullptr;
}

bool is_cuda_address(uint64_t address) {
  return attribute_of(address, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) != 0;
}

void MemoryMap::add(Span span, Kind kind) {
  if (span.address == 0 || span.bytes == 0) return;
  const uint64_t buffer_id =
      kind == Kind::kOfGraph ? 0 : attribute_of(span.address, CU_POINTER_ATTRIBUTE_BUFFER_ID);
  const Region region{span.bytes, kind, current_context(), buffer_id};
  const std::lock_guard lock(mutex_);
  // What overlaps it went with its context.
  auto first = regions_.lower_bound(span.address);
  if (first != regions_.begin() && std::prev(first)->first + std::prev(first)->second.bytes > span.address)
    --first;
  regions_.erase(first, regions_.lower_bound(span.end()));
  regions_.emplace(span.address, region);
}

void MemoryMap::remove(Span span) {
  const std::lock_guard lock(mutex_);
  for (auto region = regions_.lower_bound(span.address);
       region != regions_.end() && region->first < span.end();)
    region = region->second.kind == Kind::kOfGraph ? std::next(region) : regions_.erase(region);
}

void MemoryMap::forget_variables() {
  const std::lock_guard lock(mutex_);
  std::erase_if(regions_, [](const auto& entry) {
    return entry.second.kind == Kind::kVariable && entry.second.buffer_id == 0;
  });
}

void MemoryMap::add_hazard(const char* what) {
  const std::lock_guard lock(mutex_);
  hazard_ = what;
}

const char* MemoryMap::hazard() {
  const std::lock_guard lock(mutex_);
  return hazard_;
}

Territory MemoryMap::territory() {
  std::unique_lock lock(mutex_);
  const std::map<uint64_t, Region> regions = regions_;
  lock.unlock();
  CUcontext context = current_context();
  const bool is_alone = !has_other_threads() && std::ranges::all_of(regions, [&](const auto& entry) {
    return entry.second.context == context || entry.second.kind != Kind::kAllocated ||
           !is_cuda_address(entry.first);
  });

  Territory territory;
  for (const auto& [address, region] : regions) {
    // An id is never given twice, so this drops what a reset or an unload has freed.
    if (region.buffer_id != 0 && region.buffer_id != attribute_of(address, CU_POINTER_ATTRIBUTE_BUFFER_ID))
      continue;
    const Span span{address, region.bytes};
    const char* foreign = nullptr;
    if (region.kind == Kind::kOfGraph) {
      foreign = "memory that belongs to a graph";
    } else if (attribute_of(address, CU_POINTER_ATTRIBUTE_IS_MANAGED) != 0) {
      if (is_alone) territory.managed_bytes += span.bytes;
      if (!is_alone) foreign = "managed memory, which the program's other threads or GPUs could write";
    } else if (region.kind == Kind::kHost ||
               attribute_of(address, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) == CU_MEMORYTYPE_HOST) {
      foreign = "mapped host memory";
    } else if (region.kind == Kind::kMapped ? !is_readable_here(address)
                                            : region.context != context || !is_on_this_gpu(address)) {
      foreign = "memory of another context or GPU";
    }
    if (foreign == nullptr) territory.own.push_back(span);
    if (foreign != nullptr) territory.foreign.push_back({span, foreign});
  }
  return territory;
}

}  // namespace warpwise::inject::reshape
