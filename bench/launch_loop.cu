// An all but empty kernel in a tight loop, for bench/contestant.py. A workload is a number of threads, and a
// step's time is for one launch. With an argument it makes one launch and ends.

#include <unistd.h>

#include <chrono>
#include <thread>

#include "examples/device_array.cuh"

constexpr int kLaunches = 8000;
constexpr int kSteps = 5;

// It reads its place, so that a plan can hold a proved rule for it.
extern "C" __global__ void empty(int* out) {
  if (out != nullptr) out[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

long long time_step(const std::vector<cudaStream_t>& streams, int threads) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::thread> launchers;
  launchers.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    launchers.emplace_back([=, stream = streams.at(thread)] {
      for (int launch = 0; launch < kLaunches / threads; ++launch) empty<<<2, 32, 0, stream>>>(nullptr);
      check(cudaStreamSynchronize(stream));
    });
  }
  for (std::thread& launcher : launchers) launcher.join();
  return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count() / kLaunches;
}

int main(int count, char**) {
  empty<<<2, 32>>>(nullptr);
  check(cudaDeviceSynchronize());
  if (count > 1) return 0;

  std::vector<cudaStream_t> streams(8);
  for (cudaStream_t& stream : streams) check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  std::printf("%d\n", getpid());
  for (int threads = 0; std::fflush(stdout) == 0 && std::scanf("%d", &threads) == 1;) {
    for (int step = 0; step < kSteps; ++step) std::printf("%lld ", time_step(streams, threads));
    std::printf("\n");
  }
}
