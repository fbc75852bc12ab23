// An allocator for torch.cuda.MemPool, in a library of its own.

#include <cstddef>

extern "C" [[gnu::visibility("default")]] void* allocate_segment(size_t bytes, int /*device*/,
                                                                 cudaStream_t /*stream*/) {
  void* address = nullptr;
  return cudaMalloc(&address, bytes) == cudaSuccess ? address : nullptr;
}

extern "C" [[gnu::visibility("default")]] void free_segment(void* address, size_t /*bytes*/, int /*device*/,
                                                            cudaStream_t /*stream*/) {
  cudaFree(address);
}
