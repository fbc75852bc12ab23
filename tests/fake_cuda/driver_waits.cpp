// The fake driver's calls that put no work on the GPU and take their time, which is FAKE_CALL_MS.

#include <thread>
#include <utility>

#include "tests/fake_cuda/fake.h"

namespace {

// A thread of the driver's runs them when the program next waits. One that was captured runs twice, as if its
// graph were launched twice.
thread_local std::vector<std::function<void()>> host_functions;

CUresult enqueue(CUstream stream, const std::function<void()>& function) {
  host_functions.insert(host_functions.end(), fake::stream_of(stream).capture == nullptr ? 1 : 2, function);
  return CUDA_SUCCESS;
}

CUresult slow_call(CUpti_CallbackId id, const char* name, const void* parameters = nullptr) {
  return fake::traced(id, name, parameters, [](uint32_t) {
    for (const auto& function : std::exchange(host_functions, {})) std::thread(function).join();
    const char* milliseconds = std::getenv("FAKE_CALL_MS");
    std::this_thread::sleep_for(
        std::chrono::milliseconds(milliseconds == nullptr ? 0 : std::atoi(milliseconds)));
    return CUDA_SUCCESS;
  });
}

}  // namespace

extern "C" {

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* argument) {
  return enqueue(stream, [=] { function(argument); });
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void* argument, unsigned /*flags*/) {
  return enqueue(stream, [=] { function(stream, CUDA_SUCCESS, argument); });
}

CUresult cuEventSynchronize(CUevent /*event*/) {
  return slow_call(CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize, __func__);
}

CUresult cuMemFreeHost(void* address) {
  const cuMemFreeHost_params parameters{address};
  return slow_call(CUPTI_DRIVER_TRACE_CBID_cuMemFreeHost, __func__, &parameters);
}

CUresult cuFuncLoad(CUfunction /*function*/) {
  return slow_call(CUPTI_DRIVER_TRACE_CBID_cuFuncLoad, __func__);
}
}
