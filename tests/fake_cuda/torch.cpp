// What Python's ctypes calls in place of PyTorch. Like the real one, it runs a backward pass on a thread of
// its own.

#include <nvtx3/nvToolsExt.h>

#include <functional>
#include <mutex>
#include <semaphore>
#include <thread>

#include "tests/fake_cuda/fake.h"

#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end);

namespace {

CUfunc_st forward_kernel{.name = "forward", .duration_ns = 1000};
CUfunc_st candidate_kernel{.name = "candidate", .duration_ns = 1000};
CUfunc_st backward_kernel{.name = "backward", .duration_ns = 1000};

void use_gpu() {
  CUcontext context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
}

thread_local int pass = -1;

// Runs jobs one after another, on a thread that this library starts.
class Worker {
 public:
  Worker() { std::thread(&Worker::serve, this).detach(); }

  void run(const std::function<void()>& job) {
    const std::scoped_lock turn(mutex_);
    job_ = &job;
    asked_.release();
    answered_.acquire();
  }

 private:
  [[noreturn]] void serve() {
    use_gpu();
    while (true) {
      asked_.acquire();
      (*job_)();
      answered_.release();
    }
  }

  std::mutex mutex_;
  std::binary_semaphore asked_{0};
  std::binary_semaphore answered_{0};
  const std::function<void()>* job_ = nullptr;
};

int launch_forward_kernel() {
  use_gpu();
  return cuLaunchKernel(&forward_kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
}

// As PyTorch does for a new shape under cudnn.benchmark.
void time_candidates(int groups) {
  use_gpu();
  std::array<CUevent, 2> events{};
  for (CUevent& event : events) cuEventCreate(&event, 0);
  // The last is of a depthwise convolution, and has a launch for each group.
  for (const auto& [candidate, launches] :
       {std::pair(&forward_kernel, 1), {&candidate_kernel, 1}, {&candidate_kernel, groups}}) {
    cuEventRecord(events[0], nullptr);
    for (int launch = 0; launch < launches; ++launch)
      cuLaunchKernel(candidate, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
    cuEventRecord(events[1], nullptr);
    float milliseconds = 0;
    cuEventElapsedTime(&milliseconds, events[0], events[1]);
  }
  for (CUevent event : events) cuEventDestroy(event);
}

void launch_backward_kernels(int launches) {
  for (; launches > 0; --launches)
    cuLaunchKernel(&backward_kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
}

}  // namespace

// These have the symbols of PyTorch's. Each returns a count, so that its call is no jump and leaves a frame.
// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
namespace at::cpu {
void add() {}
void addmm_out() {}
}  // namespace at::cpu

namespace at::_ops {
struct add_Tensor {
  static int call();
};
struct addmm {
  static int call();
};
struct linear {
  static int call();
};
struct convolution {
  static int call(bool searches);
};
[[gnu::noinline]] int convolution::call(bool searches) {
  if (searches) time_candidates(1499);
  return launch_forward_kernel() + 3;
}
[[gnu::noinline]] int add_Tensor::call() { return launch_forward_kernel() + 1; }
[[gnu::noinline]] int addmm::call() { return launch_forward_kernel() + 2; }
[[gnu::noinline]] int linear::call() { return addmm::call() + 1; }
}  // namespace at::_ops

namespace torch::autograd {
int get_current_graph_task_id() { return pass; }

namespace generated {
struct MulBackward0 {
  static int apply(int launches);
};
[[gnu::noinline]] int MulBackward0::apply(int launches) {
  launch_backward_kernels(launches);
  return pass;
}
}  // namespace generated
}  // namespace torch::autograd
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

extern "C" {

void launch() { launch_forward_kernel(); }
void replay(int count) {
  CUstream stream = nullptr;
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  cuStreamCreate(&stream, 0);
  cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  cuLaunchKernel(&backward_kernel, 1, 1, 1, 32, 1, 1, 0, stream, nullptr, nullptr);
  cuStreamEndCapture(stream, &graph);
  cuGraphInstantiateWithFlags(&executable, graph, 0);
  for (int launch = 0; launch < count; ++launch) cuGraphLaunch(executable, stream);
}
int add() { return at::_ops::add_Tensor::call(); }
int linear() { return at::_ops::linear::call(); }
int convolve(int searches) { return at::_ops::convolution::call(searches != 0); }
void time_kernels() { time_candidates(1); }

void run_backward(int launches) {
  static auto* const engine = new Worker;
  engine->run([&] {
    ++pass;
    torch::autograd::generated::MulBackward0::apply(launches);
  });
}

// As Gloo does, on a thread that is in no backward pass.
void communicate() {
  static auto* const worker = new Worker;
  worker->run([] { launch_backward_kernels(1); });
}

void push(const char* name) { nvtxRangePushA(name); }
void pop() { nvtxRangePop(); }
}
