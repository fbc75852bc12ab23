// A caching allocator with one segment for each tensor, which it uses again for a tensor of the same size.

#include "tests/fake_cuda/c10.h"
#include "tests/fake_cuda/fake.h"

namespace {

std::map<uint64_t, size_t> sizes;
std::multimap<size_t, uint64_t> cached;
size_t reserved = 0;

void report(uint64_t address, int64_t bytes) {
#ifndef FAKE_UNKNOWN_TORCH
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the GPU's addresses are numbers
  c10::reportMemoryUsageToProfiler(reinterpret_cast<void*>(address), bytes, 0, reserved, {});
#else
  static_cast<void>(address + bytes);
#endif
}

}  // namespace

uint64_t c10::allocate(size_t bytes) {
  CUdeviceptr address = 0;
  if (fake::is_set("FAKE_TORCH_ASYNC"))
    return cuMemAllocAsync(&address, bytes, nullptr) == CUDA_SUCCESS ? address : 0;
  const char* limit = std::getenv("FAKE_TORCH_LIMIT_GIB");
  if (const auto block = cached.extract(bytes)) {
    address = block.mapped();
  } else if (fake::is_set("FAKE_TORCH_PLUGIN")) {
    address = allocate_in_plugin(bytes);
    reserved += sizes[address] = bytes;
  } else if ((limit != nullptr && reserved + bytes > std::stoul(limit) << 30) ||
             cuMemAlloc(&address, bytes) != CUDA_SUCCESS) {
    reportOutOfMemoryToProfiler(static_cast<int64_t>(bytes), 0, reserved, {});
    return 0;
  } else {
    reserved += sizes[address] = bytes;
  }
  report(address, static_cast<int64_t>(bytes));
  return address;
}

void c10::release(uint64_t address) {
  if (fake::is_set("FAKE_TORCH_ASYNC") && cuMemFreeAsync(address, nullptr) == CUDA_SUCCESS) return;
  cached.emplace(sizes.at(address), address);
  report(address, -static_cast<int64_t>(sizes.at(address)));
}
