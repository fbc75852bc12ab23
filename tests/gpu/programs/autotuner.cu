// Times one kernel at six block sizes with events, as a hand-written autotuner does, and prints the first
// time and the longest other one in microseconds. The kernel takes a few, so any hold in a timing shows. With
// an argument it warms up with a whole grid, and else with one thread.

#include <algorithm>

#include "examples/device_array.cuh"

constexpr int kValues = 1 << 18;

__global__ void scale(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }

int main(int count, char** /*words*/) {
  float* values = device_array(kValues);
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, scale));
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  const int first_block = count > 1 ? 256 : 1;
  const int first_grid = count > 1 ? kValues / first_block : 1;
  scale<<<first_grid, first_block>>>(values);
  check(cudaDeviceSynchronize());
  std::vector<float> times_ms;
  for (int block = 32; block <= 1024; block *= 2) {
    for (int round = 0; round < 3; ++round) {
      check(cudaEventRecord(start));
      scale<<<kValues / block, block>>>(values);
      check(cudaEventRecord(stop));
      check(cudaEventSynchronize(stop));
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, start, stop));
      times_ms.push_back(milliseconds);
    }
  }
  std::printf("%.0f %.0f\n", 1000 * times_ms[0],
              1000 * *std::max_element(times_ms.begin() + 1, times_ms.end()));
}
