// Kernels as applications have them: with a printf on an error path, a pinned error flag, float atomics, or a
// hundred shapes. Each gains if its divisor is a constant. The argument chooses the case.

#include <atomic>
#include <string>
#include <thread>

#include "examples/device_array.cuh"

constexpr int kThreads = 1 << 16;
constexpr int kBlock = 128;
constexpr int kLaunches = 6;

__device__ __forceinline__ int own_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ __forceinline__ float mixed(int divisor) {
  unsigned value = own_index();
  for (int round = 0; round < 1024; ++round) value = value / divisor * 2654435761U + round;
  return static_cast<float>(value % 1024);
}

struct Field {
  float* values;
  int divisor;
};

extern "C" {

__global__ void with_printf(Field field, float limit) {
  field.values[own_index()] += mixed(field.divisor);
  if (own_index() == 0 && field.values[0] > limit) printf("past the limit\n");
}

__global__ void with_flag(Field field, int* flag) {
  field.values[own_index()] += mixed(field.divisor);
  if (field.values[own_index()] > 1e30F) *flag = 1;
}

__global__ void with_progress(Field field, volatile int* progress) {
  field.values[own_index()] += mixed(field.divisor);
  if (own_index() == 0) *progress = *progress + 1;
}

__global__ void waits_for_host(Field field, const volatile int* go) {
  while (*go == 0) {
  }
  field.values[own_index()] += mixed(field.divisor);
}

__global__ void with_atomics(Field field) {
  atomicAdd(field.values + own_index() % 64, mixed(field.divisor) / 3);
}

__global__ void wavefront(Field field) { field.values[own_index()] += mixed(field.divisor); }
}

int main(int count, char** words) {
  const std::string mode = count > 1 ? words[1] : "";
  const Field field{device_array(kThreads), 7};
  int* pinned = nullptr;
  check(cudaMallocHost(&pinned, sizeof *pinned));
  *pinned = 0;
  std::atomic<bool> is_done{mode != "thread"};
  std::thread other([&] {
    while (!is_done) std::this_thread::yield();
  });
  if (is_done) other.join();

  constexpr int kBlocks = kThreads / kBlock;
  for (int launch = 0; launch < kLaunches; ++launch) {
    if (mode == "silent" || mode == "prints")
      with_printf<<<kBlocks, kBlock>>>(field, mode == "prints" ? -1e9F : 1e30F);
    if (mode == "pinned" || mode == "thread") {
      with_flag<<<kBlocks, kBlock>>>(field, pinned);
      with_progress<<<kBlocks, kBlock>>>(field, pinned);
    }
    if (mode == "waits") {
      *pinned = 0;
      waits_for_host<<<kBlocks, kBlock>>>(field, pinned);
      *static_cast<volatile int*>(pinned) = 1;
    }
    if (mode == "atomics") with_atomics<<<kBlocks, kBlock>>>(field);
    for (int front = 1; mode == "wavefront" && front <= 200; ++front) wavefront<<<front, front>>>(field);
    check(cudaDeviceSynchronize());
  }
  if (!is_done.exchange(true)) other.join();
  std::printf("%d\n", *pinned);
  if (mode != "atomics") print_checksum(field.values, kThreads);
}
