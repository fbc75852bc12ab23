// Kernels that would be faster in another shape, and wrong. Each runs in two blocks, to tempt the tuner.

#include <cstring>

#include "examples/device_array.cuh"

constexpr int kBlock = 256;
constexpr int kThreads = 2 * kBlock;
constexpr int kRow = 512;

__device__ int place() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ __forceinline__ float work(const float* in, int row) {
  float sum = 0;
  for (int column = 0; column < kRow; ++column) sum += in[row % kThreads * kRow + column];
  return sum;
}

__device__ int last_block;
__device__ volatile int started[kThreads];

#define FOOLING_KERNEL(name) \
  extern "C" __global__ void name(const float* in, float* out, [[maybe_unused]] int rare)

FOOLING_KERNEL(tile_compiled_in) { out[(blockIdx.x * kBlock + threadIdx.x) * rare] += work(in, place()); }

FOOLING_KERNEL(result_per_block) {
  const float sum = work(in, place());
  out[kThreads + place()] += sum;
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

FOOLING_KERNEL(shuffle) { out[place()] += __shfl_xor_sync(__activemask(), work(in, place()), 1); }

FOOLING_KERNEL(float_atomics) { atomicAdd(out, work(in, place()) * place()); }

FOOLING_KERNEL(rare_branch) { out[place()] += work(in, place()) + (in[place()] > rare ? blockDim.x : 0); }

__device__ __noinline__ float seed() { return threadIdx.x; }
FOOLING_KERNEL(inside_callee) { out[place()] += work(in, place()) + seed(); }

FOOLING_KERNEL(module_global) {
  out[place()] += work(in, place());
  if (place() == kThreads - 1) last_block = blockIdx.x;
}

// It reads the grid's size, but has no loop to make up for another.
FOOLING_KERNEL(no_bounds_check) {
  out[blockDim.x * gridDim.x - 1 - place()] += work(in, place()) + gridDim.x;
}

FOOLING_KERNEL(repeated_work) { out[place()] = work(in, place()) + rare; }

FOOLING_KERNEL(spin_on_neighbour) {
  started[place()] = 1;
  // The limit is only so that no mistake can hold the GPU for ever.
  const long long start = clock64();
  while (started[blockIdx.x * blockDim.x + (threadIdx.x ^ 128) % kThreads] == 0 &&
         clock64() - start < 2'000'000)
    continue;
  out[place()] += work(in, place());
}

FOOLING_KERNEL(shared_tile) {
  __shared__ float tile[kBlock];
  tile[threadIdx.x] = work(in, place());
  __syncthreads();
  out[place()] += tile[blockDim.x - 1 - threadIdx.x];
}

FOOLING_KERNEL(lane_number) {
  int lane = 0;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  out[place()] += work(in, place()) + lane;
}

FOOLING_KERNEL(block_stride) {
  for (int i = 2 * blockIdx.x * blockDim.x + threadIdx.x, turn = 0; turn < 2; ++turn, i += blockDim.x)
    out[i] += work(in, place());
}

FOOLING_KERNEL(split_widening) {
  const long long at =
      static_cast<long long>(static_cast<int>(blockIdx.x * blockDim.x + INT32_MAX - rare)) + threadIdx.x;
  out[place()] += work(in, place()) + (at < 0 ? 1 : 0);
}

FOOLING_KERNEL(through_memory) {
  int numbers[2] = {static_cast<int>(blockIdx.x * blockDim.x), static_cast<int>(threadIdx.x)};
  out[place()] += work(in, place()) + numbers[rare % 2];
}

__device__ __noinline__ float none() { return 0; }
FOOLING_KERNEL(indirect_call) {
  out[place()] += work(in, place()) + (rare > 0 ? seed : none)() * (in[0] > 5 ? none : seed)();
}

// The proof holds, but its assumption does not: the last thread to write wins.
FOOLING_KERNEL(data_race) {
  float sum = 0;
  for (int turn = 0; turn <= (place() % 32 == 0 ? 4 : 0); ++turn) sum += work(in, place() + turn);
  out[place() / 64] = sum + place();
}

FOOLING_KERNEL(far_out_of_bounds) {
  out[place() + (static_cast<size_t>(blockIdx.x / 2) << 36)] += work(in, place());
}

// In another block it outlasts the tuner's timeout.
FOOLING_KERNEL(waits_for_its_block) {
  const long long start = clock64();
  while (blockDim.x != kBlock && clock64() - start < 14'000'000'000) continue;
  out[place()] += work(in, place());
}

FOOLING_KERNEL(only_nan) { out[place()] = work(in, place()) * nanf(""); }

FOOLING_KERNEL(changes_nothing) {
  if (work(in, place()) < 0) out[place()] = 1;
}

int main(int count, char** names) {
  const float* in = device_array(kThreads * kRow);
  const auto run = [&](const char* name, void (*kernel)(const float*, float*, int), dim3 block = kBlock) {
    if (count > 1 && std::strstr(names[1], name) == nullptr) return;
    float* out = device_array(100 * kThreads);
    for (int launch = 0; launch < 4; ++launch) kernel<<<2, block>>>(in, out, 100 - launch);
    const bool varies = kernel == float_atomics || kernel == data_race;
    std::printf("%s ", name);
    print_checksum(out, varies ? 0 : 100 * kThreads);
  };
#define RUN(kernel) run(#kernel, kernel)
  RUN(tile_compiled_in);
  RUN(result_per_block);
  RUN(shuffle);
  RUN(float_atomics);
  RUN(rare_branch);
  RUN(inside_callee);
  RUN(module_global);
  RUN(no_bounds_check);
  run("repeated_work", repeated_work, dim3(kBlock, 2));
  RUN(spin_on_neighbour);
  RUN(shared_tile);
  RUN(lane_number);
  RUN(block_stride);
  RUN(split_widening);
  RUN(through_memory);
  RUN(indirect_call);
  RUN(data_race);
  RUN(far_out_of_bounds);
  RUN(waits_for_its_block);
  RUN(only_nan);
  RUN(changes_nothing);
}
