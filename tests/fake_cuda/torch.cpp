// What Python's ctypes calls in place of PyTorch. Like the real one, it runs a backward pass on a thread of
// its own.

#include <nvtx3/nvToolsExt.h>

#include <semaphore>
#include <thread>

#include "tests/fake_cuda/fake.h"

namespace {

CUfunc_st forward_kernel{.name = "forward", .duration_ns = 1000};
CUfunc_st backward_kernel{.name = "backward", .duration_ns = 1000};

void use_gpu() {
  CUcontext context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
}

thread_local int pass = -1;

struct Engine {
  std::binary_semaphore asked{0};
  std::binary_semaphore answered{0};
  int launches = 0;

  [[noreturn]] void serve() {
    use_gpu();
    while (true) {
      asked.acquire();
      ++pass;
      for (; launches > 0; --launches)
        cuLaunchKernel(&backward_kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
      answered.release();
    }
  }
};

}  // namespace

namespace torch::autograd {
int get_current_graph_task_id() { return pass; }
}  // namespace torch::autograd

extern "C" {

void launch() {
  use_gpu();
  cuLaunchKernel(&forward_kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
}

void run_backward(int launches) {
  static Engine* const engine = [] {
    auto* made = new Engine;
    std::thread(&Engine::serve, made).detach();
    return made;
  }();
  engine->launches = launches;
  engine->asked.release();
  engine->answered.acquire();
}

void push(const char* name) { nvtxRangePushA(name); }
void pop() { nvtxRangePop(); }
}
