// Eight threads, each of which launches 500 kernels into a stream of its own.

#include <thread>

#include "examples/device_array.cuh"

constexpr int kThreads = 8;
constexpr int kPart = 1 << 16;

__global__ void damp(float* values) {
  float& value = values[blockIdx.x * blockDim.x + threadIdx.x];
  value = 0.999f * value + 0.01f;
}

void work_on(float* part, int block) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (int round = 0; round < 500; ++round) damp<<<kPart / block, block, 0, stream>>>(part);
  check(cudaStreamSynchronize(stream));
}

int main() {
  float* values = device_array(kThreads * kPart);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int index = 0; index < kThreads; ++index)
    threads.emplace_back(work_on, values + index * kPart, 64 << index % 4);
  for (std::thread& thread : threads) thread.join();
  print_checksum(values, kThreads * kPart);
}
