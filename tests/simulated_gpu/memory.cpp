// The simulated GPU's memory, which is the host's.

#include <cstring>
#include <mutex>

#include "tests/simulated_gpu/memory.h"

namespace {

struct Allocation {
  size_t bytes;
  uint64_t id;
  CUmemorytype type;
  bool is_managed;
};

std::mutex mutex;
std::map<CUdeviceptr, Allocation> allocations;
uint64_t ids = 0;

CUresult allocate(const char* function, CUdeviceptr* address, size_t bytes, CUmemorytype type,
                  bool is_managed) {
  if (fake::fails(function)) return CUDA_ERROR_OUT_OF_MEMORY;
  *address = reinterpret_cast<CUdeviceptr>(std::calloc(bytes, 1));
  const std::lock_guard lock(mutex);
  allocations[*address] = {bytes, ++ids, type, is_managed};
  return CUDA_SUCCESS;
}

CUresult copy(const char* function, void* to, const void* from, size_t bytes) {
  const CUresult result = fake::context_outcome(function);
  if (result == CUDA_SUCCESS) std::memcpy(to, from, bytes);
  return result;
}

}  // namespace

size_t fake::bytes_of_process() {
  const std::lock_guard lock(mutex);
  size_t bytes = 0;
  for (const auto& [address, allocation] : allocations)
    bytes += allocation.type == CU_MEMORYTYPE_DEVICE ? allocation.bytes : 0;
  return bytes;
}

extern "C" {

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return allocate(__func__, address, bytes, CU_MEMORYTYPE_DEVICE, false);
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned /*flags*/) {
  return allocate(__func__, address, bytes, CU_MEMORYTYPE_DEVICE, true);
}

CUresult cuMemAllocHost(void** address, size_t bytes) {
  return allocate(__func__, reinterpret_cast<CUdeviceptr*>(address), bytes, CU_MEMORYTYPE_HOST, false);
}

CUresult cuMemFree(CUdeviceptr address) {
  const std::lock_guard lock(mutex);
  if (allocations.erase(address) == 0) return CUDA_ERROR_INVALID_VALUE;
  std::free(fake::at<char>(address));
  return fake::outcome(__func__);
}

// The program brings the memory.
CUresult cuMemMap(CUdeviceptr /*address*/, size_t /*bytes*/, size_t /*offset*/,
                  CUmemGenericAllocationHandle /*handle*/, unsigned long long /*flags*/) {
  return fake::outcome(__func__);
}

CUresult cuMemSetAccess(CUdeviceptr /*address*/, size_t /*bytes*/, const CUmemAccessDesc* /*grants*/,
                        size_t /*count*/) {
  return fake::outcome(__func__);
}

CUresult cuMemPoolSetAccess(CUmemoryPool /*pool*/, const CUmemAccessDesc* /*grants*/, size_t /*count*/) {
  return fake::outcome(__func__);
}

CUresult cuMemGetInfo(size_t* free_bytes, size_t* all_bytes) {
  *all_bytes = size_t{1} << 30;
  *free_bytes = fake::is_set("FAKE_FULL") ? 0 : *all_bytes;
  return fake::context_outcome(__func__);
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  const std::lock_guard lock(mutex);
  auto found = allocations.upper_bound(address);
  if (fake::fails(__func__) || found == allocations.begin() ||
      address - (--found)->first >= found->second.bytes)
    return CUDA_ERROR_INVALID_VALUE;
  if (attribute == CU_POINTER_ATTRIBUTE_BUFFER_ID) *static_cast<uint64_t*>(value) = found->second.id;
  if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) *static_cast<unsigned*>(value) = found->second.type;
  if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
    *static_cast<int*>(value) = fake::is_set("FAKE_POOL_ELSEWHERE") ? 1 : 0;
  if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER || attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER)
    *static_cast<CUdeviceptr*>(value) = address;
  if (attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED)
    *static_cast<unsigned*>(value) = found->second.is_managed ? 1 : 0;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream /*stream*/) {
  return copy(__func__, fake::at<char>(to), from, bytes);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream /*stream*/) {
  return copy(__func__, to, fake::at<char>(from), bytes);
}

CUresult cuIpcGetMemHandle(CUipcMemHandle* /*handle*/, CUdeviceptr /*address*/) {
  return fake::outcome(__func__);
}

CUresult cuStreamSynchronize(CUstream /*stream*/) { return fake::context_outcome(__func__); }

CUresult cuStreamDestroy(CUstream stream) {
  delete stream;
  return fake::outcome(__func__);
}
}
