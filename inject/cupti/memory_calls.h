#pragma once

#include "inject/cupti/api.h"
#include "inject/memory/memory_recorder.h"

namespace warpwise::inject::cupti {

// The driver's functions that allocate or free, by the parameters that they share.
enum class MemoryCall : uint8_t {
  kNone,
  kAllocate,
  kAllocatePitched,
  kAllocateManaged,
  kAllocateOnHost,
  kRegister,
  kCreateArray,
  kCreateArray3d,
  kCreateMipmaps,
  kCreate,
  kRetain,
  kMap,
  // From here on they free.
  kFree,
  kRelease,
  kUnmap,
  kTrimGraphMemory,
  // From here on they are stream-ordered.
  kAllocateOnStream,
  kAllocateFromPool,
  kFreeOnStream,
};
MemoryCall memory_call_named(std::string_view name);

// Tells the MemoryRecorder what CUPTI's callbacks show of those functions. `anchor` is as for find_caller.
class MemoryCalls {
 public:
  MemoryCalls(Recording& recording, MemoryRecorder& recorder) : recording_(recording), recorder_(recorder) {}

  // A free is recorded on entry, since another thread may then get the same address.
  void enter(MemoryCall call, const CUpti_CallbackData& data);
  void exit(MemoryCall call, bool per_thread, const CUpti_CallbackData& data, uintptr_t anchor);
  void before_context_destroy(CUcontext context);
  // The driver finds memory for a graph's allocation nodes when the graph is launched.
  void expect_graph_memory() { has_graph_memory_ = true; }
  void after_graph_launch(CUcontext context, uintptr_t anchor) {
    if (has_graph_memory_.load(std::memory_order_relaxed)) read_graph_memory(context, anchor);
  }

 private:
  void record_allocation(MemoryCall call, bool per_thread, const CUpti_CallbackData& data, uintptr_t anchor);
  wire::MemoryKind kind_for_caller(wire::MemoryKind kind, uintptr_t anchor);
  void read_graph_memory(CUcontext context, uintptr_t anchor);

  Recording& recording_;
  MemoryRecorder& recorder_;
  std::atomic<bool> has_graph_memory_{false};
};

}  // namespace warpwise::inject::cupti
