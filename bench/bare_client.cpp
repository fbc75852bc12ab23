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

// A launch's NVTX range and call stack can be learnt only in its callback. This shows what an empty one
// costs.
bool subscribe() {
  CUpti_SubscriberHandle subscriber = nullptr;
  const auto nothing = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  bool is_subscribed = cuptiSubscribe(&subscriber, nothing, nullptr) == CUPTI_SUCCESS;
  for (const auto id : {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx})
    is_subscribed =
        is_subscribed && cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id) == CUPTI_SUCCESS;
  return is_subscribed;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  bool is_tracing = cuptiActivityRegisterCallbacks(lend, take) == CUPTI_SUCCESS;
  if (std::getenv("WITH_CALLBACK") != nullptr) is_tracing = is_tracing && subscribe();
  for (const auto kind :
       {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET})
    is_tracing = is_tracing && cuptiActivityEnable(kind) == CUPTI_SUCCESS;
  if (!is_tracing) std::abort();  // or it would be timed as free
  return 1;
}
