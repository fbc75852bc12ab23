// The fake driver's calls that put no work on the GPU and take their time, which is FAKE_CALL_MS.

#include <thread>

#include "tests/fake_cuda/fake.h"

namespace {

CUresult slow_call(CUpti_CallbackId id, const char* name) {
  return fake::traced(id, name, nullptr, [](uint32_t) {
    const char* milliseconds = std::getenv("FAKE_CALL_MS");
    std::this_thread::sleep_for(
        std::chrono::milliseconds(milliseconds == nullptr ? 0 : std::atoi(milliseconds)));
    return CUDA_SUCCESS;
  });
}

}  // namespace

extern "C" {

CUresult cuEventSynchronize(CUevent /*event*/) {
  return slow_call(CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize, __func__);
}

CUresult cuMemFreeHost(void* /*address*/) {
  return slow_call(CUPTI_DRIVER_TRACE_CBID_cuMemFreeHost, __func__);
}

CUresult cuFuncLoad(CUfunction /*function*/) {
  return slow_call(CUPTI_DRIVER_TRACE_CBID_cuFuncLoad, __func__);
}
}
