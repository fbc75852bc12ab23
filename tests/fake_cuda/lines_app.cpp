// Calls CUDA from lines that a comment names for the tests.

#include <alloca.h>

#include <thread>

#include "tests/fake_cuda/fake.h"

namespace {

CUfunc_st kernel{.name = "kernel", .duration_ns = 1000};

[[gnu::always_inline]] inline void cudaLaunchKernel() {
  cuLaunchKernel(&kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
}

// Like the runtime's, it is the same from every caller.
[[gnu::noinline]] void cudaLaunchKernelEx(size_t stack_bytes) {
  static_cast<volatile char*>(alloca(stack_bytes + 1))[0] = 0;
  cudaLaunchKernel();
  asm volatile("");
}

[[gnu::noinline]] void recurse(int depth) {
  if (depth == 0) return;
  cudaLaunchKernelEx(0);  // recursive
  recurse(depth - 1);
  asm volatile("");
}

}  // namespace

int main() {
  CUcontext context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  for (size_t step = 0; step < 10; ++step) {
    cudaLaunchKernelEx(0);                   // first
    cuEventSynchronize(nullptr);             // wait
    cuMemFreeHost(nullptr);                  // free
    cuFuncLoad(nullptr);                     // load
    cudaLaunchKernelEx(step % 3 * 500'000);  // varying-frame
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    cuMemcpyHtoD(0, nullptr, 4);  // after-sleep
    recurse(3);
  }
}
