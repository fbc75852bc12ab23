// The fake driver's memory, on a GPU of 80 GiB. A context takes 500 MiB, and FAKE_OTHERS_GIB
// is what other processes hold.

#include <cstring>
#include <mutex>

#include "tests/fake_cuda/fake.h"

namespace {

constexpr size_t kMib = size_t{1} << 20;
constexpr size_t kDeviceBytes = size_t{80} << 30;

struct Memory {
  std::mutex mutex;
  std::map<uint64_t, size_t> blocks;  // by address or handle
  uint64_t next = uint64_t{1} << 40;
  size_t on_streams = 0;
  size_t of_pool = 0;  // which keeps what is freed
  size_t held = 500 * kMib;
};

Memory& memory() {
  static auto* const only = new Memory;
  return *only;
}

size_t free_bytes() {
  const char* others = std::getenv("FAKE_OTHERS_GIB");
  return kDeviceBytes - fake::bytes_of_process() - (others == nullptr ? 0 : std::stoul(others) << 30);
}

enum class Place : uint8_t { kDevice, kPool, kHost };

template <typename Result, typename Parameters>
CUresult allocate(CUpti_CallbackId id, const char* name, const Parameters& parameters, Result* result,
                  size_t bytes, Place place) {
  return fake::traced(id, name, &parameters, [&](uint32_t) {
    if (bytes > free_bytes()) return CUDA_ERROR_OUT_OF_MEMORY;
    Memory& state = memory();
    const std::lock_guard lock(state.mutex);
    if (place == Place::kDevice) state.held += bytes;
    if (place == Place::kPool) state.of_pool = std::max(state.of_pool, state.on_streams += bytes);
    state.blocks[state.next] = place == Place::kHost ? 0 : bytes;
    std::memcpy(static_cast<void*>(result), &state.next, sizeof state.next);
    state.next += bytes + kMib;
    return CUDA_SUCCESS;
  });
}

CUresult release(CUpti_CallbackId id, const char* name, const void* parameters, uint64_t key,
                 size_t Memory::*sum) {
  return fake::traced(id, name, parameters, [&](uint32_t) {
    const std::lock_guard lock(memory().mutex);
    const auto block = memory().blocks.extract(key);
    if (block) memory().*sum -= block.mapped();
    return block ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

}  // namespace

size_t fake::bytes_of_process() {
  const std::lock_guard lock(memory().mutex);
  return memory().held + memory().of_pool;
}

void fake::load_code(size_t bytes) {
  const std::lock_guard lock(memory().mutex);
  memory().held += bytes;
}

#define TRACED_AS(name) CUPTI_DRIVER_TRACE_CBID_##name, #name

extern "C" {

CUresult cuMemGetInfo(size_t* unused_bytes, size_t* all_bytes) {
  *all_bytes = kDeviceBytes;
  *unused_bytes = fake::is_set("FAKE_FULL_MEMORY") ? 100 * kMib : free_bytes();
  return fake::outcome(__func__);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return allocate(TRACED_AS(cuMemAlloc_v2), cuMemAlloc_v2_params{address, bytes}, address, bytes,
                  Place::kDevice);
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                         unsigned element_bytes) {
  *pitch = (width + 511) / 512 * 512;
  return allocate(TRACED_AS(cuMemAllocPitch_v2),
                  cuMemAllocPitch_v2_params{address, pitch, width, height, element_bytes}, address,
                  *pitch * height, Place::kDevice);
}

// The driver's figure for a process leaves managed memory out.
CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags) {
  return allocate(TRACED_AS(cuMemAllocManaged), cuMemAllocManaged_params{address, bytes, flags}, address,
                  bytes, Place::kHost);
}

CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned flags) {
  return allocate(TRACED_AS(cuMemHostAlloc), cuMemHostAlloc_params{address, bytes, flags}, address, bytes,
                  Place::kHost);
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
  return allocate(TRACED_AS(cuMemAllocAsync), cuMemAllocAsync_params{address, bytes, stream}, address, bytes,
                  Place::kPool);
}

CUresult cuMemFree(CUdeviceptr address) {
  return release(TRACED_AS(cuMemFree_v2), &address, address, &Memory::held);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  const cuMemFreeAsync_params parameters{address, stream};
  return release(TRACED_AS(cuMemFreeAsync), &parameters, address, &Memory::on_streams);
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* /*pool*/, CUdevice /*device*/) {
  return fake::outcome(__func__);
}

CUresult cuMemPoolGetAttribute(CUmemoryPool /*pool*/, CUmemPool_attribute /*attribute*/, void* value) {
  fake::forbid_in_capture();
  const std::lock_guard lock(memory().mutex);
  *static_cast<cuuint64_t*>(value) = memory().of_pool;
  return fake::outcome(__func__);
}
}
