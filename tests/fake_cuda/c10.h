#pragma once

#include <cstddef>
#include <cstdint>

// What PyTorch's allocator in libc10_cuda.so uses of libc10.so.
namespace c10 {

struct Device {
  int8_t type = 1;
  int8_t index = 0;
};

// NOLINTBEGIN(readability-identifier-naming): PyTorch's names
void reportMemoryUsageToProfiler(void* address, int64_t bytes, size_t allocated, size_t reserved,
                                 Device device);
void reportOutOfMemoryToProfiler(int64_t bytes, size_t allocated, size_t reserved, Device device);
// NOLINTEND(readability-identifier-naming)

// How often those two were called.
unsigned reports();

// Stands for the library that gives a MemPool its segments. Returns 0 if there is no room.
uint64_t allocate_in_plugin(size_t bytes);

// The allocator. It returns 0 if there is no room, or if FAKE_TORCH_LIMIT_GIB would be passed.
uint64_t allocate(size_t bytes);
void release(uint64_t address);

}  // namespace c10
