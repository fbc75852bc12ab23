// An all but empty kernel in a tight loop, for bench/contestant.py. A workload is a number of threads, and a
// step's time is for one launch. With "once" it makes one launch and ends, and with "work" a few long ones.

#include <unistd.h>

#include <chrono>
#include <thread>

#include "examples/device_array.cuh"

constexpr int kLaunches = 8000;
constexpr int kSteps = 5;

// With work to do it gains from __restrict__, so that tune writes a rule with conditions for it.
extern "C" __global__ void empty(float* out, const float* left, const float* right, int work) {
  for (int index = 0; index < work; ++index)
    out[blockIdx.x * blockDim.x + threadIdx.x] += left[index] * right[index];
}

constexpr int kMostWork = 8192;
float* arrays[3];

void launch_one(int work, cudaStream_t stream = nullptr) {
  empty<<<2, 32, 0, stream>>>(arrays[0], arrays[1], arrays[2], work);
}

long long time_step(const std::vector<cudaStream_t>& streams, int threads) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::thread> launchers;
  launchers.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    launchers.emplace_back([=, stream = streams.at(thread)] {
      for (int launch = 0; launch < kLaunches / threads; ++launch) launch_one(0, stream);
      check(cudaStreamSynchronize(stream));
    });
  }
  for (std::thread& launcher : launchers) launcher.join();
  return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count() / kLaunches;
}

int main(int count, char** words) {
  for (float*& array : arrays) array = device_array(kMostWork);
  if (count > 1 && std::string_view(words[1]) == "work") launch_one(kMostWork);
  launch_one(0);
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
