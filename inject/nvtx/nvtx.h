#pragma once

#include "inject/platform/thread_state.h"
#include "inject/record/catalog.h"

namespace warpwise::inject {

// Fills in the range functions of one copy of NVTX. Returns whether it could.
bool attach_nvtx(const void* (*get_export_table)(uint32_t));

// NVTX's nvtxExtModuleInfo_t, which the headers of CUDA 12 lack.
struct NvtxExtension {
  struct Segment {
    size_t id;
    size_t slot_count;
    intptr_t* slots;
  };
  uint16_t nvtx_version;
  uint16_t size;
  uint16_t module;
  uint16_t compatibility;
  size_t segment_count;
  Segment* segments;
};
// A range can begin with a plain call and end with one that has a payload, as NCCL's do.
bool attach_nvtx_extension(const NvtxExtension& extension);

// Whether thread_state.range is still what current_range would give.
[[gnu::always_inline]] inline bool knows_range() {
  return !thread_state.has_new_range &&
         thread_state.range_changes == process_state.range_changes.load(std::memory_order_relaxed);
}
void learn_range(Catalog& catalog);

// The ranges that the calling thread has pushed or, if none, the process's latest started one. 0 if none.
inline uint32_t current_range(Catalog& catalog) {
  if (!knows_range()) learn_range(catalog);
  return thread_state.range;
}

// From now on, keeps the range that the calling thread has pushed in `shown`, for other threads to read.
void share_range(Catalog& catalog, std::atomic<uint32_t>& shown);
// The calling thread's ranges, as if they were pushed inside another thread's.
uint32_t current_range_within(Catalog& catalog, uint32_t outer);

}  // namespace warpwise::inject
