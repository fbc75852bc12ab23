// Spends time on the host in the way that its argument names.

#include <thread>

#include "tests/fake_cuda/fake.h"

namespace {

CUfunc_st kernel{.name = "kernel", .duration_ns = 1000};
CUstream_st stream{21};
int calls = 0;

void launch() { cuLaunchKernel(&kernel, 1, 1, 1, 32, 1, 1, 0, &stream, nullptr, nullptr); }

[[gnu::noinline]] void prepare() {
  for (int round = 0; round < 10'000'000; ++round) asm volatile("");
}

void compute_and_sleep() {
  for (const uint64_t end_ns = fake::now_ns() + 1'500'000'000; fake::now_ns() < end_ns;) {
    launch();
    prepare();
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
}

void count_call(void* count) {
  ++*static_cast<int*>(count);
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

void call_back(CUstream given, CUresult status, void* count) {
  if (given == &stream && status == CUDA_SUCCESS) count_call(count);
}

void use_host_functions() {
  for (int step = 0; step < 10; ++step) {
    launch();
    cuLaunchHostFunc(&stream, count_call, &calls);       // host-function
    cuStreamAddCallback(&stream, call_back, &calls, 0);  // callback
    cuEventSynchronize(nullptr);
  }
  launch();
  CUgraph graph = nullptr;
  cuStreamBeginCapture(&stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  cuLaunchHostFunc(&stream, count_call, &calls);
  cuStreamEndCapture(&stream, &graph);
  cuEventSynchronize(nullptr);
}

CUgraph capture(CUfunction last) {
  CUgraph graph = nullptr;
  cuStreamBeginCapture(&stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  cuLaunchKernel(&kernel, 1, 1, 1, 32, 1, 1, 0, &stream, nullptr, nullptr);  // first-captured
  cuLaunchKernel(last, 1, 1, 1, 32, 1, 1, 0, &stream, nullptr, nullptr);     // second-captured
  cuStreamEndCapture(&stream, &graph);
  return graph;
}

void replay() {
  static CUfunc_st other{.name = "other", .duration_ns = 1000};
  CUgraphExec executable = nullptr;
  cuGraphInstantiateWithFlags(&executable, capture(&kernel), 0);
  for (int round = 0; round < 110; ++round) {
    if (round == 100) cuGraphExecUpdate(executable, capture(&other), nullptr);
    cuGraphLaunch(executable, &stream);  // replay
  }
  cuGraphExecDestroy(executable);
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string, void (*)()> ways = {
      {"computes", compute_and_sleep}, {"functions", use_host_functions}, {"replays", replay}};
  if (count != 2 || !ways.contains(words[1])) return 2;
  CUcontext context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  ways.at(words[1])();
  std::printf("%d calls\n", calls);
}
