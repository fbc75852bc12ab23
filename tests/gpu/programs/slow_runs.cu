// For each rule about a run, a loop with that one fault: `slow_runs CODE`, or `slow_runs CODE fixed`. It
// prints the nanoseconds from its first GPU work to its last. A comment with the code marks the line to
// blame.

#include <cuda.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <string>

namespace {

using Clock = std::chrono::steady_clock;
constexpr size_t kMiB = 1 << 20;

// It fills the GPU, so that no advice on its shape applies. It counts about 2 GHz of cycles: spinning on the
// global timer would hold up CUPTI, which reads that too.
__global__ void work(long long microseconds) {
  for (const long long end = clock64() + 2000 * microseconds; clock64() < end;) {
  }
}
__global__ void tiny() {}

int blocks = 0;
Clock::time_point start;

[[gnu::noinline]] void host_work(int microseconds) {
  for (const auto end = Clock::now() + std::chrono::microseconds(microseconds); Clock::now() < end;) {
    for (int round = 0; round < 2000; ++round) asm volatile("");
  }
}

char* on_device(size_t bytes) {
  char* memory = nullptr;
  cudaMalloc(&memory, bytes);
  return memory;
}

char* on_host(size_t bytes, bool pinned) {
  char* memory = nullptr;
  if (pinned) cudaMallocHost(&memory, bytes);
  if (!pinned) memory = new char[bytes];
  std::fill_n(memory, bytes, 1);
  return memory;
}

void pageable_copy(bool fixed) {
  constexpr size_t kBytes = 32 * kMiB;
  char* host = on_host(4 * kBytes, fixed);
  char* device = on_device(kBytes);
  start = Clock::now();
  for (int step = 0; step < 20; ++step) {
    cudaMemcpy(device, host + step % 4 * kBytes, kBytes, cudaMemcpyHostToDevice);  // pageable-copy
    work<<<blocks, 256>>>(20'000);
  }
}

void small_copies(bool fixed) {
  constexpr size_t kRows = 200;
  constexpr size_t kRowBytes = 256;
  char* host = on_host(kRows * kRowBytes, false);
  char* device = on_device(kRows * kRowBytes);
  const size_t bytes = fixed ? kRows * kRowBytes : kRowBytes;
  start = Clock::now();
  for (int step = 0; step < 100; ++step) {
    for (size_t at = 0; at < kRows * kRowBytes; at += bytes)
      cudaMemcpy(device + at, host + at, bytes, cudaMemcpyHostToDevice);  // small-copies
    work<<<blocks, 256>>>(500);
  }
}

void copy_in_loop(bool fixed) {
  constexpr size_t kBytes = 8 * kMiB;
  char* host = on_host(kBytes, false);
  char* device = on_device(kBytes);
  start = Clock::now();
  for (int step = 0; step < 200; ++step) {
    work<<<blocks, 256>>>(300);
    if (!fixed) cudaMemcpy(host, device, kBytes, cudaMemcpyDeviceToHost);  // copy-in-loop
  }
}

void copy_overlap(bool fixed) {
  constexpr size_t kBytes = 16 * kMiB;
  constexpr int kBuffers = 4;
  char* host = on_host(kBuffers * kBytes, true);
  char* device = on_device(kBuffers * kBytes);
  cudaStream_t streams[kBuffers];
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  start = Clock::now();
  for (int chunk = 0; chunk < 200; ++chunk) {
    const size_t at = chunk % kBuffers * kBytes;
    cudaStream_t stream = streams[fixed ? chunk % kBuffers : 0];
    cudaMemcpyAsync(device + at, host + at, kBytes, cudaMemcpyHostToDevice, stream);  // copy-overlap
    work<<<blocks, 256, 0, stream>>>(800);
    cudaMemcpyAsync(host + at, device + at, kBytes / 4, cudaMemcpyDeviceToHost, stream);
  }
}

void wait_in_loop(bool fixed) {
  start = Clock::now();
  for (int step = 0; step < 500; ++step) {
    host_work(100);
    work<<<blocks, 256>>>(300);
    if (!fixed) cudaDeviceSynchronize();  // wait-in-loop
  }
}

void allocation_in_loop(bool fixed) {
  start = Clock::now();
  for (int step = 0; step < 300; ++step) {
    void* scratch = nullptr;
    if (!fixed) cudaMalloc(&scratch, 64 * kMiB);  // allocation-in-loop
    work<<<blocks, 256>>>(200);
    if (!fixed) cudaFree(scratch);  // allocation-in-loop
  }
}

void load_in_loop(bool fixed) {
  constexpr const char* kCode =
      ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry loaded() { ret; }\n";
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  cuModuleLoadData(&module, kCode);
  cuModuleGetFunction(&function, module, "loaded");
  start = Clock::now();
  for (int step = 0; step < 300; ++step) {
    if (!fixed) cuModuleLoadData(&module, kCode);                  // load-in-loop
    if (!fixed) cuModuleGetFunction(&function, module, "loaded");  // load-in-loop
    cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
    work<<<blocks, 256>>>(50);
  }
}

void slow_host(bool fixed) {
  start = Clock::now();
  for (int step = 0; step < 100; ++step) {
    if (!fixed) host_work(3000);
    work<<<blocks, 256>>>(fixed ? 1300 : 1000);  // slow-host
  }
}

void host_function(bool fixed) {
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  cudaEvent_t done = nullptr;
  cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
  const cudaHostFn_t report = [](void*) { host_work(800); };
  start = Clock::now();
  for (int step = 0; step < 100; ++step) {
    work<<<blocks, 256, 0, streams[0]>>>(1000);
    cudaEventRecord(done, streams[0]);
    cudaStreamWaitEvent(streams[1], done);
    cudaLaunchHostFunc(streams[fixed ? 1 : 0], report, nullptr);  // host-function
  }
}

void launch_bound(bool fixed) {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  const auto step = [&] {
    for (int launch = 0; launch < 100; ++launch) tiny<<<1, 32, 0, stream>>>();  // launch-bound
  };
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  step();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  start = Clock::now();
  for (int count = 0; count < 300; ++count)
    fixed ? static_cast<void>(cudaGraphLaunch(executable, stream)) : step();
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string, void (*)(bool)> loops = {
      {"pageable-copy", pageable_copy}, {"small-copies", small_copies},
      {"copy-in-loop", copy_in_loop},   {"copy-overlap", copy_overlap},
      {"wait-in-loop", wait_in_loop},   {"allocation-in-loop", allocation_in_loop},
      {"load-in-loop", load_in_loop},   {"slow-host", slow_host},
      {"host-function", host_function}, {"launch-bound", launch_bound}};
  if (count < 2 || loops.count(words[1]) == 0) return 2;
  int sms = 0;
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, work, 256, 0);
  blocks *= sms;
  loops.at(words[1])(count > 2);
  if (cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess) return 1;
  std::printf("%lld\n", static_cast<long long>(std::chrono::nanoseconds(Clock::now() - start).count()));
}
