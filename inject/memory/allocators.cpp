// PyTorch's allocator calls two functions of libc10.so for every tensor and every failure, whether or not its
// profiler runs. Changing the two words through which it calls them needs no preloading.

#include "inject/memory/allocators.h"

#include "inject/platform/dynamic_symbols.h"
#include "inject/stacks/call_sites.h"
#include "os/framework_module.h"

namespace warpwise::inject {
namespace {

constexpr std::string_view kTorchAllocator = "libc10_cuda.so";

Allocator allocator_in(std::span<const proto::Frame> callers) {
  // The segments of a torch.cuda.MemPool may come through a plug-in, such as NCCL's.
  if (std::ranges::any_of(
          callers, [](const proto::Frame& frame) { return os::file_name(frame.module) == kTorchAllocator; }))
    return Allocator::kPyTorch;
  if (callers.empty()) return Allocator::kNone;
  const std::string_view module = callers.front().module;
  const std::string_view name = os::file_name(module);
  const bool is_of_framework = module.find("/cupy_backends/") != std::string_view::npos ||
                               name.starts_with("xla_cuda_plugin") || name.starts_with("libtensorflow");
  return is_of_framework ? Allocator::kOtherFramework : Allocator::kNone;
}

// c10::Device.
struct TorchDevice {
  int8_t type;
  int8_t index;
};

using ReportUsage = void(void*, int64_t, size_t, size_t, TorchDevice);
using ReportFailure = void(int64_t, size_t, size_t, TorchDevice);

constinit std::atomic<MemoryRecorder*> tensor_recorder{nullptr};
constinit std::atomic<ReportUsage*> real_report_usage{nullptr};
constinit std::atomic<ReportFailure*> real_report_failure{nullptr};

const Device& device_of(Recording& recording, TorchDevice device) {
  static constinit std::array<std::atomic<const Device*>, 128> devices{};
  const auto ordinal = static_cast<uint32_t>(std::max<int8_t>(device.index, 0));
  if (devices[ordinal] == nullptr) [[unlikely]]
    devices[ordinal] = recording.handles.device_at(ordinal);
  return *devices[ordinal];
}

template <typename Work>
[[gnu::always_inline]] inline void with_recorder(Work work) {
  Recording* recording = Recording::active();
  MemoryRecorder& recorder = *tensor_recorder;
  if (recording != nullptr && recorder.is_on()) run_guarded(*recording, [&] { work(*recording, recorder); });
}

// `bytes` is negative for a free.
[[gnu::hot]] void report_usage(void* address, int64_t bytes, size_t allocated, size_t reserved,
                               TorchDevice device) {
  const auto anchor = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  with_recorder([&](Recording& recording, MemoryRecorder& recorder) {
    MemoryChange change{.type = MemoryChange::kFreeTensor, .address = reinterpret_cast<uintptr_t>(address)};
    if (bytes > 0) {
      change.type = MemoryChange::kAllocateTensor;
      change.row = {.device = device_of(recording, device).id,
                    .kind = wire::MEMORY_TENSOR,
                    .site = find_caller(recording, anchor, nullptr, SiteUse::kTensor).site,
                    .bytes = static_cast<uint64_t>(bytes)};
    }
    recorder.note(change);
  });
  real_report_usage.load()(address, bytes, allocated, reserved, device);
}

void report_failure(int64_t bytes, size_t allocated, size_t reserved, TorchDevice device) {
  const auto anchor = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  with_recorder([&](Recording& recording, MemoryRecorder& recorder) {
    recorder.note_failure(device_of(recording, device), wire::MEMORY_TENSOR,
                          find_caller(recording, anchor, nullptr).site, static_cast<uint64_t>(bytes));
  });
  real_report_failure.load()(bytes, allocated, reserved, device);
}

// A mangled name holds the signature, so a PyTorch that has changed that is not found.
template <typename Function>
bool divert(std::string_view name, Function* hook, std::atomic<Function*>& real) {
  const std::optional<ImportSlot> slot = import_slot(kTorchAllocator, name);
  if (!slot) return false;
  // Another tool may stand in for the function already.
  real = reinterpret_cast<Function*>(slot->is_bound ? *slot->word : exported_address("libc10.so", name));
  return real != nullptr && slot->set(reinterpret_cast<void*>(hook));
}

}  // namespace

Allocator calling_allocator(uintptr_t anchor) {
  return static_cast<Allocator>(classify_callers(anchor, [](std::span<const proto::Frame> callers) {
    return static_cast<uint32_t>(allocator_in(callers));
  }));
}

bool watch_tensors(MemoryRecorder& recorder) {
  static const bool is_watching = [&] {
    tensor_recorder = &recorder;
    return divert("_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE", report_failure,
                  real_report_failure) &&
           divert("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE", report_usage, real_report_usage);
  }();
  return is_watching;
}

}  // namespace warpwise::inject
