// Misbehaves as its first argument says. Unless the mode is about volume, it first runs `bump` 100 times.

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <string>
#include <thread>

#include "examples/device_array.cuh"

constexpr int kCount = 1 << 12;

__global__ void bump(float* values) { atomicAdd(&values[blockIdx.x * blockDim.x + threadIdx.x], 1.0F); }
__global__ void stray(float* nowhere) { nowhere[threadIdx.x] = 1; }
__global__ void nothing() {}

__global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

void bump_times(float* values, int times, cudaStream_t stream = nullptr) {
  for (int round = 0; round < times; ++round) bump<<<kCount / 256, 256, 0, stream>>>(values);
  check(cudaStreamSynchronize(stream));
}

long resident_kib() {
  long size = 0;
  long resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * (sysconf(_SC_PAGESIZE) / 1024);
}

// Prints the resident memory after each tenth of the rounds.
template <typename Launch>
void repeat_and_watch_memory(long rounds, Launch launch) {
  for (long round = 1; round <= rounds; ++round) {
    launch(round);
    if (round % (rounds / 10) != 0) continue;
    check(cudaDeviceSynchronize());
    std::printf("%ld ", resident_kib());
  }
  std::printf("\n");
}

void launch_graphs(long kernels) {
  constexpr int kBranches = 8;
  constexpr int kNodes = 1000;
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0));
  cudaKernelNodeParams parameters{};
  parameters.func = reinterpret_cast<void*>(nothing);
  parameters.gridDim = dim3(1);
  parameters.blockDim = dim3(32);
  std::vector<cudaGraphNode_t> nodes(kNodes);
  for (int index = 0; index < kNodes; ++index) {
    const bool is_root = index < kBranches;
    check(cudaGraphAddKernelNode(&nodes[index], graph, is_root ? nullptr : &nodes[index - kBranches],
                                 is_root ? 0 : 1, &parameters));
  }
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph, 0));
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  repeat_and_watch_memory(kernels / kNodes, [&](long round) {
    check(cudaGraphLaunch(executable, stream));
    if (round % 20 == 0) check(cudaStreamSynchronize(stream));
  });
}

void launch_from_threads(float* values) {
  std::vector<std::thread> threads;
  threads.reserve(64);
  for (int index = 0; index < 64; ++index) {
    threads.emplace_back([values] {
      cudaStream_t stream = nullptr;
      check(cudaStreamCreate(&stream));
      bump_times(values, 1000, stream);
      check(cudaStreamDestroy(stream));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

void fork_children() {
  for (const bool execs : {false, true}) {
    std::fflush(stdout);
    const pid_t child = fork();
    if (child == 0 && execs) execlp("true", "true", nullptr);
    if (child == 0) std::exit(0);
    int status = -1;
    waitpid(child, &status, 0);
    std::printf("child %d\n", status);
  }
}

int main(int count, char** words) {
  const std::string mode = count > 1 ? words[1] : "";
  const long amount = count > 2 ? std::atol(words[2]) : 0;
  if (mode == "graphs") {
    launch_graphs(amount);
    return 0;
  }
  if (mode == "loop") {
    repeat_and_watch_memory(amount, [](long) { nothing<<<1, 32>>>(); });
    return 0;
  }

  float* values = device_array(kCount);
  bump_times(values, 100);
  if (mode == "fault") {
    stray<<<1, 32>>>(nullptr);
    std::printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
    bump<<<1, 32>>>(values);
    std::printf("%s\n", cudaGetErrorName(cudaGetLastError()));
    return 3;
  }
  if (mode == "in-flight") {
    // Counters would wait for the first launch of a configuration, so that one is short.
    spin<<<1, 32>>>(1000);
    check(cudaDeviceSynchronize());
    for (int round = 0; round < 3; ++round) spin<<<1, 32>>>(500'000'000);
    return 0;
  }
  if (mode == "signal") {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    std::raise(static_cast<int>(amount));
  } else if (mode == "pause") {
    std::fputs("pausing\n", stderr);
    std::this_thread::sleep_for(std::chrono::seconds(amount));
  } else if (mode == "reset") {
    check(cudaDeviceReset());
    values = device_array(kCount);
  } else if (mode == "fork") {
    fork_children();
  } else if (mode == "threads") {
    launch_from_threads(values);
  }
  bump_times(values, 100);
  print_checksum(values, kCount);
}
