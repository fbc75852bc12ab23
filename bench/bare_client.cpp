// The least that tracing with CUPTI can cost: a client, for CUDA_INJECTION64_PATH, that discards its records.
// With BARE_CLIENT_CALLS set it also reads the clock around each launch, as any client must to time the
// calls.

#include <cupti.h>

#include <cstdlib>
#include <ctime>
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

void read_clock(void* /*user*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                const void* /*data*/) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
}

bool time_calls() {
  CUpti_SubscriberHandle subscriber = nullptr;
  return cuptiSubscribe(&subscriber, read_clock, nullptr) == CUPTI_SUCCESS &&
         cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                             CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) == CUPTI_SUCCESS;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  bool is_tracing = cuptiActivityRegisterCallbacks(lend, take) == CUPTI_SUCCESS;
  if (std::getenv("BARE_CLIENT_CALLS") != nullptr) is_tracing = is_tracing && time_calls();

  for (const auto kind :
       {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET})
    is_tracing = is_tracing && cuptiActivityEnable(kind) == CUPTI_SUCCESS;
  if (!is_tracing) std::abort();  // or it would be timed as free
  return 1;
}
