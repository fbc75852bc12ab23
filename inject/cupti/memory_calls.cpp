#include "inject/cupti/memory_calls.h"

#include <cstring>

#include "inject/memory/allocators.h"
#include "inject/platform/driver.h"
#include "inject/record/launch_call.h"
#include "inject/stacks/call_sites.h"
#include "text/parse.h"

namespace warpwise::inject::cupti {
namespace {

constexpr bool is_stream_ordered(MemoryCall call) { return call >= MemoryCall::kAllocateOnStream; }
constexpr bool frees(MemoryCall call) {
  return call == MemoryCall::kFreeOnStream || (call >= MemoryCall::kFree && !is_stream_ordered(call));
}

// 0 for a compressed or a video format, and for an array that gets its memory from cuMemCreate.
uint64_t bytes_of_array(const CUDA_ARRAY3D_DESCRIPTOR& array, unsigned levels) {
  if ((array.Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)) != 0) return 0;
  uint64_t channel_bytes = 0;
  switch (array.Format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8: channel_bytes = 1; break;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF: channel_bytes = 2; break;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT: channel_bytes = 4; break;
    default: break;
  }
  const bool has_layers = (array.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0;
  uint64_t elements = 0;
  for (unsigned level = 0; level < std::clamp(levels, 1U, 32U); ++level) {
    const auto extent = [](size_t size, unsigned halvings) {
      return std::max<uint64_t>(size >> halvings, 1);
    };
    elements += extent(array.Width, level) * extent(array.Height, level) *
                extent(array.Depth, has_layers ? 0 : level);
  }
  return elements * array.NumChannels * channel_bytes;
}

// What a call asks for, and where it puts the address or the handle.
struct Request {
  wire::MemoryKind kind = wire::MEMORY_PLAIN;
  uint64_t bytes = 0;
  const void* result = nullptr;
  CUstream stream = nullptr;
  std::optional<uint32_t> ordinal;  // if it is not that of the current context
};

Request request_of(MemoryCall call, const CUpti_CallbackData& data) {
  switch (call) {
    case MemoryCall::kAllocatePitched: {
      const auto& given = parameters_of<cuMemAllocPitch_v2_params>(data);
      const size_t pitch = result_of(data) == CUDA_SUCCESS ? *given.pPitch : given.WidthInBytes;
      return {wire::MEMORY_PLAIN, pitch * given.Height, given.dptr};
    }
    case MemoryCall::kRegister: {
      const auto& given = parameters_of<cuMemHostRegister_v2_params>(data);
      return {wire::MEMORY_PINNED, given.bytesize, static_cast<const void*>(&given.p)};
    }
    case MemoryCall::kCreateArray: {
      const auto& [result, array] = parameters_of<cuArrayCreate_v2_params>(data);
      return {wire::MEMORY_ARRAY,
              bytes_of_array({array->Width, array->Height, 0, array->Format, array->NumChannels}, 1),
              static_cast<const void*>(result)};
    }
    case MemoryCall::kCreateArray3d: {
      const auto& [result, array] = parameters_of<cuArray3DCreate_v2_params>(data);
      return {wire::MEMORY_ARRAY, bytes_of_array(*array, 1), static_cast<const void*>(result)};
    }
    case MemoryCall::kCreateMipmaps: {
      const auto& [result, array, levels] = parameters_of<cuMipmappedArrayCreate_params>(data);
      return {wire::MEMORY_ARRAY, bytes_of_array(*array, levels), static_cast<const void*>(result)};
    }
    case MemoryCall::kCreate: {
      const auto& given = parameters_of<cuMemCreate_params>(data);
      if (given.prop->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return {wire::MEMORY_PINNED, given.size, given.handle};
      return {wire::MEMORY_VIRTUAL, given.size, given.handle, nullptr, given.prop->location.id};
    }
    case MemoryCall::kAllocateOnStream: {
      const auto& given = parameters_of<cuMemAllocAsync_params>(data);
      return {wire::MEMORY_STREAM_ORDERED, given.bytesize, given.dptr, given.hStream};
    }
    case MemoryCall::kAllocateFromPool: {
      const auto& given = parameters_of<cuMemAllocFromPoolAsync_params>(data);
      return {wire::MEMORY_STREAM_ORDERED, given.bytesize, given.dptr, given.hStream};
    }
    default: {
      // The others begin with these two parameters.
      const auto& [result, bytes] = parameters_of<cuMemAlloc_v2_params>(data);
      return {call == MemoryCall::kAllocateManaged  ? wire::MEMORY_MANAGED
              : call == MemoryCall::kAllocateOnHost ? wire::MEMORY_PINNED
                                                    : wire::MEMORY_PLAIN,
              bytes, result};
    }
  }
}

uint64_t word_at(const void* place) {
  uint64_t word = 0;
  std::memcpy(&word, place, sizeof word);
  return word;
}

}  // namespace

// The first versions of some took 32-bit sizes, and no toolkit has called them since CUDA 3.2.
MemoryCall memory_call_named(std::string_view name) {
  using enum MemoryCall;
  constexpr std::pair<std::string_view, MemoryCall> kCalls[] = {
      {"cuMemAlloc_v2", kAllocate},
      {"cuMemAllocPitch_v2", kAllocatePitched},
      {"cuMemAllocManaged", kAllocateManaged},
      {"cuMemAllocHost_v2", kAllocateOnHost},
      {"cuMemHostAlloc", kAllocateOnHost},
      {"cuMemHostAlloc_v2", kAllocateOnHost},
      {"cuMemHostRegister", kRegister},
      {"cuMemHostRegister_v2", kRegister},
      {"cuArrayCreate_v2", kCreateArray},
      {"cuArray3DCreate_v2", kCreateArray3d},
      {"cuMipmappedArrayCreate", kCreateMipmaps},
      {"cuMemCreate", kCreate},
      {"cuMemRetainAllocationHandle", kRetain},
      {"cuMemMap", kMap},
      {"cuMemFree_v2", kFree},
      {"cuMemFreeHost", kFree},
      {"cuMemHostUnregister", kFree},
      {"cuArrayDestroy", kFree},
      {"cuMipmappedArrayDestroy", kFree},
      {"cuMemRelease", kRelease},
      {"cuMemUnmap", kUnmap},
      {"cuDeviceGraphMemTrim", kTrimGraphMemory},
      {"cuMemAllocAsync", kAllocateOnStream},
      {"cuMemAllocFromPoolAsync", kAllocateFromPool},
      {"cuMemFreeAsync", kFreeOnStream}};
  const auto* found = std::ranges::find(kCalls, name.substr(0, name.find("_ptsz")),
                                        &std::pair<std::string_view, MemoryCall>::first);
  return found == std::end(kCalls) ? kNone : found->second;
}

void MemoryCalls::enter(MemoryCall call, const CUpti_CallbackData& data) {
  if (call == MemoryCall::kNone || !recorder_.is_on()) return;
  recorder_.before_driver_call(recording_.handles.device(data.context), frees(call));
  // These are too frequent to wait for, and the pool's own figure shows whether they have changed anything.
  if (is_stream_ordered(call)) {
    recorder_.note_stream_ordered();
    recorder_.after_driver_call(call != MemoryCall::kFreeOnStream);
  }
  if (!frees(call) || call == MemoryCall::kTrimGraphMemory) return;
  // Each begins with the address or the handle.
  const uint64_t first = word_at(data.functionParams);
  if (call == MemoryCall::kUnmap)
    return recorder_.note({.type = MemoryChange::kUnmap,
                           .address = first,
                           .row = {.bytes = parameters_of<cuMemUnmap_params>(data).size}});
  recorder_.note({.type = call == MemoryCall::kRelease ? MemoryChange::kRelease : MemoryChange::kFree,
                  .address = first,
                  .handle = first});
}

void MemoryCalls::exit(MemoryCall call, bool per_thread, const CUpti_CallbackData& data, uintptr_t anchor) {
  if (call == MemoryCall::kNone || !recorder_.is_on()) return;
  const CUresult result = result_of(data);
  const bool has_failed = result == CUDA_ERROR_OUT_OF_MEMORY;
  // A failure has changed nothing, and the figures are to be read at it.
  if (has_failed && !is_stream_ordered(call)) recorder_.after_driver_call(false);
  if (call == MemoryCall::kTrimGraphMemory) {
    read_graph_memory(data.context, anchor);
  } else if (call == MemoryCall::kRetain) {
    if (result == CUDA_SUCCESS)
      recorder_.note({.type = MemoryChange::kRetain,
                      .handle = *parameters_of<cuMemRetainAllocationHandle_params>(data).handle});
  } else if (call == MemoryCall::kMap) {
    const auto& given = parameters_of<cuMemMap_params>(data);
    if (result == CUDA_SUCCESS)
      recorder_.note({.type = MemoryChange::kMap, .address = given.ptr, .handle = given.handle});
  } else if (!frees(call) && (result == CUDA_SUCCESS || has_failed)) {
    record_allocation(call, per_thread, data, anchor);
  }
  if (!has_failed && !is_stream_ordered(call)) recorder_.after_driver_call(!frees(call));
}

wire::MemoryKind MemoryCalls::kind_for_caller(wire::MemoryKind kind, uintptr_t anchor) {
  if (kind == wire::MEMORY_PINNED || kind == wire::MEMORY_ARRAY) return kind;
  const Allocator allocator = calling_allocator(anchor);
  if (allocator == Allocator::kNone) return kind;
  const bool is_whole_array = kind == wire::MEMORY_STREAM_ORDERED || kind == wire::MEMORY_MANAGED;
  if (allocator == Allocator::kOtherFramework) return is_whole_array ? kind : wire::MEMORY_POOL;
  static const bool has_no_pool = [] {
    const char* value = std::getenv("PYTORCH_NO_CUDA_MEMORY_CACHING");
    return value != nullptr && parse_switch(value) == true;
  }();
  if (is_whole_array || has_no_pool) return wire::MEMORY_TENSOR;
  return watch_tensors(recorder_) ? wire::MEMORY_SEGMENT : wire::MEMORY_POOL;
}

void MemoryCalls::record_allocation(MemoryCall call, bool per_thread, const CUpti_CallbackData& data,
                                    uintptr_t anchor) {
  const Request request = request_of(call, data);
  const Device* device = request.ordinal ? recording_.handles.device_at(*request.ordinal)
                                         : recording_.handles.device(data.context);
  if (device == nullptr) return;
  // A captured allocation is only a node of its graph.
  if (is_stream_ordered(call) && is_capturing(explicit_stream(request.stream, per_thread)))
    return expect_graph_memory();
  const wire::MemoryKind kind = kind_for_caller(request.kind, anchor);
  const uint32_t site = find_caller(recording_, anchor, nullptr).site;
  if (result_of(data) == CUDA_SUCCESS) {
    const uint64_t result = word_at(request.result);
    recorder_.note({.type = call == MemoryCall::kCreate ? MemoryChange::kCreate : MemoryChange::kAllocate,
                    .address = result,
                    .handle = result,
                    .row = {.device = device->id, .kind = kind, .site = site, .bytes = request.bytes}});
  } else if (kind != wire::MEMORY_SEGMENT) {
    // For a segment PyTorch empties its pool and tries again, and then reports the failure itself.
    recorder_.note_failure(*device, kind, site, request.bytes);
  }
}

void MemoryCalls::before_context_destroy(CUcontext context) {
  const Device* device = recorder_.has_seen_allocations() ? recording_.handles.device(context) : nullptr;
  if (device != nullptr) recorder_.note({.type = MemoryChange::kEndContext, .row = {.device = device->id}});
}

void MemoryCalls::read_graph_memory(CUcontext context, uintptr_t anchor) {
  const Device* device = recorder_.is_on() ? recording_.handles.device(context) : nullptr;
  cuuint64_t bytes = 0;
  if (device == nullptr ||
      driver().device_get_graph_mem_attribute(static_cast<CUdevice>(device->ordinal),
                                              CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &bytes) != CUDA_SUCCESS)
    return;
  recorder_.note({.type = MemoryChange::kSetGraphMemory,
                  .handle = device->ordinal,
                  .row = {.device = device->id,
                          .kind = wire::MEMORY_GRAPH,
                          .site = find_caller(recording_, anchor, nullptr).site,
                          .bytes = bytes}});
}

}  // namespace warpwise::inject::cupti
