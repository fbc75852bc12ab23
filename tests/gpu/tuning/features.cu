// A kernel for each part of PTX that the translation covers.

#include <cuda_fp16.h>

#include <cassert>

#include "examples/device_array.cuh"

constexpr int kBlock = 128;
constexpr int kBlocks = 64;
constexpr int kValues = kBlocks * kBlock;
constexpr int kRounds = 200;
constexpr int kSharedBytes = 64 << 10;

struct Table {
  float* out;
  float weights[12];
  char shift;
};

struct Pair {
  double sum;
  short count;
};

__constant__ float coefficients[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
__device__ unsigned total;

__device__ int place() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ __noinline__ Pair step(Pair old, const float* value) {
  return {old.sum + *value * threadIdx.x, static_cast<short>(old.count - 3)};
}

#define FEATURE(name) \
  extern "C" __global__ void name(const float* in, float* out, [[maybe_unused]] int rounds)

FEATURE(calls) {
  Pair pair{};
  for (int round = 0; round < rounds; ++round) pair = step(pair, in + (place() + round) % kValues);
  assert(pair.count != 1);
  out[place()] += static_cast<float>(sin(pair.sum * 1e9)) + static_cast<float>(pair.count);
}

FEATURE(local_and_constant) {
  float own[16] = {};
  for (int round = 0; round < rounds; ++round)
    own[(place() * round) % 16] += coefficients[round % 16] * in[place()];
  out[place()] += own[place() % 16] * rsqrtf(static_cast<float>(rounds + 1)) *
                  __fdividef(in[place()], static_cast<float>(rounds - 1));
}

FEATURE(shared_and_shuffles) {
  __shared__ float fixed[kBlock];
  extern __shared__ float4 dynamic[];
  float value = in[place()];
  for (int round = 0; round < rounds; ++round) {
    fixed[threadIdx.x] = value;
    dynamic[threadIdx.x * 31] = {value, 1, 2, 3};
    const int above = __syncthreads_count(static_cast<int>(value > 0.5F));
    value = __shfl_xor_sync(~0U, fixed[(threadIdx.x + above) % kBlock], 1) + dynamic[round % kBlock * 31].x;
    value -= floorf(value) + static_cast<float>(__popc(__ballot_sync(~0U, static_cast<int>(value > 1)))) / 64;
    __syncthreads();
  }
  out[place()] += value;
}

FEATURE(atomics) {
  for (int round = 0; round < rounds; ++round)
    atomicXor(reinterpret_cast<unsigned*>(out) + (place() + round) % kValues, round % 8);
  atomicAdd(&total, static_cast<unsigned>(in[place()] * 100));
}

FEATURE(halves) {
  __half2 value = __floats2half2_rn(in[place()], 0.25F);
  for (int round = 0; round < 8 * rounds; ++round)
    value = __hfma2(value, __float2half2_rn(0.75F), h2sin(__lowhigh2highlow(value)));
  out[place()] += __half2float(__hmul(value.x, value.y)) + in[place()];
}

FEATURE(inline_ptx) {
  unsigned low = place();
  unsigned high = 0;
  for (int round = 0; round < 8 * rounds; ++round) {
    asm("{ .reg .pred p; .reg .u32 lane; mov.u32 lane, %%laneid;"
        "add.cc.u32 %0, %0, 0x9e3779b9; addc.u32 %1, %1, lane;"
        "setp.lt.u32 p, %0, %1; @p bra SKIP; prmt.b32 %0, %0, %1, 0x1230; SKIP: }"
        : "+r"(low), "+r"(high));
  }
  out[place()] += in[(low ^ high) % kValues];
}

extern "C" __global__ void indexed_struct(const __grid_constant__ Table table, int rounds) {
  float sum = 0;
  for (int round = 0; round < rounds; ++round) sum += table.weights[(place() + round * table.shift) % 12];
  table.out[place()] += sum;
}

extern "C" __global__ void textures(cudaTextureObject_t texture, float* out, int rounds) {
  for (int round = 0; round < rounds; ++round)
    out[place()] += tex1Dfetch<float>(texture, (place() * round) % kValues);
}

int main() {
  float* in = device_array(kValues);
  float* out = device_array(kValues);
  check(cudaFuncSetAttribute(shared_and_shuffles, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes));
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {in, cudaCreateChannelDesc<float>(), kValues * sizeof(float)};
  const cudaTextureDesc description{};
  cudaTextureObject_t texture = 0;
  check(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
  for (const auto kernel : {calls, local_and_constant, atomics, halves, inline_ptx})
    kernel<<<kBlocks, kBlock>>>(in, out, kRounds);
  shared_and_shuffles<<<kBlocks, kBlock, kSharedBytes>>>(in, out, kRounds);
  indexed_struct<<<kBlocks, kBlock>>>({out, {1, 2, 3, 4, 5, 6, 7}, 5}, kRounds);
  textures<<<kBlocks, kBlock>>>(texture, out, kRounds);
  print_checksum(out, kValues);
}
