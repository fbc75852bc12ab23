// The least that tracing with CUPTI can cost: a client, for CUDA_INJECTION64_PATH, that discards its records.

#include <cupti.h>

#include <cstdlib>
#include <initializer_list>

namespace {

constexpr size_t kBufferBytes = size_t{1} << 20;

void lend(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = static_cast<uint8_t*>(std::malloc(kBufferBytes));
  *size = kBufferBytes;
  *max_records = 0;
}

void take(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/, size_t /*valid*/) {
  std::free(buffer);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  bool is_tracing = cuptiActivityRegisterCallbacks(lend, take) == CUPTI_SUCCESS;

  for (const auto kind :
       {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET})
    is_tracing = is_tracing && cuptiActivityEnable(kind) == CUPTI_SUCCESS;
  if (!is_tracing) std::abort();  // or it would be timed as free
  return 1;
}
