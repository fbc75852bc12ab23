#pragma once

// Kernels that are each meant to be limited by one thing, with the change that lifts the limit.

#include <cuda_fp16.h>
#include <mma.h>

#include "examples/advice_kernels.cuh"

constexpr unsigned kWholeWarp = 0xffffffff;

// DRAM bandwidth

__global__ void scale_and_shift(const float4* in, float4* out, float factor, float offset) {
  const float4 value = in[thread_number()];
  out[thread_number()] = {value.x * factor + offset, value.y * factor + offset, value.z * factor + offset,
                          value.w * factor + offset};
}

// A thread adds two pairs of values.
template <typename Pair>
__global__ void add_pairs(const Pair* left, const Pair* right, Pair* out) {
  const Pair a = left[thread_number()];
  const Pair b = right[thread_number()];
  out[thread_number()] = {a.x + b.x, a.y + b.y};
}

// Arithmetic

template <typename Real>
__global__ void logistic_map(const float* in, float* out) {
  Real x = in[thread_number()];
  for (int round = 0; round < 512; ++round) x = Real(3.7) * x * (1 - x);
  out[thread_number()] = static_cast<float>(x);
}

template <bool kMultiplies>
__global__ void sum_cubes(const float* in, float* out) {
  float x = in[thread_number()];
  float sum = 0;
  for (int round = 0; round < 64; ++round, x += 0.01f) sum += kMultiplies ? x * x * x : powf(x, 3);
  out[thread_number()] = sum;
}

// Tensor cores. A warp adds `depth` products to each of four tiles.

template <typename Input, typename Sum>
__global__ void multiply_tiles(const Input* in, Sum* out, int depth) {
  namespace wmma = nvcuda::wmma;
  constexpr int kSide = 16;
  constexpr int kTiles = 4;
  constexpr size_t kTileSize = size_t{kSide} * kSide;
  wmma::fragment<wmma::matrix_a, kSide, kSide, kSide, Input, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, kSide, kSide, kSide, Input, wmma::col_major> right[kTiles];
  wmma::fragment<wmma::accumulator, kSide, kSide, kSide, Sum> sums[kTiles];
  wmma::load_matrix_sync(left, in, kSide);
  for (int tile = 0; tile < kTiles; ++tile) {
    wmma::load_matrix_sync(right[tile], in + (tile + 1) * kTileSize, kSide);
    wmma::fill_fragment(sums[tile], 0);
  }
  for (int step = 0; step < depth; ++step) {
    for (int tile = 0; tile < kTiles; ++tile) wmma::mma_sync(sums[tile], left, right[tile], sums[tile]);
  }
  const unsigned warp = thread_number() / 32;
  for (int tile = 0; tile < kTiles; ++tile)
    wmma::store_matrix_sync(out + (warp * kTiles + tile) * kTileSize, sums[tile], kSide, wmma::mem_row_major);
}

// Wasteful access

// Reads one field of records that have this many.
template <size_t kFields>
__global__ void read_field(const float* records, float* out) {
  out[thread_number()] = 2 * records[thread_number() * kFields];
}

// Each lane adds up one row of a tile. With rows of 32, all lanes use the same bank.
template <int kRowLength>
__global__ void sum_tile_rows(const float* in, float* out, int rounds) {
  __shared__ float tile[32][kRowLength];
  for (unsigned index = threadIdx.x; index < 32 * 32; index += blockDim.x)
    tile[index / 32][index % 32] = in[index];
  __syncthreads();
  float sum = 0;
  for (int round = 0; round < rounds; ++round) sum += tile[threadIdx.x % 32][round * 7 % 32];
  out[thread_number()] = sum;
}

// Atomics

template <bool kWithinWarpFirst>
__global__ void sum_atomically(const float* in, float* total) {
  float value = in[thread_number()];
  if (kWithinWarpFirst) {
    for (int distance = 16; distance > 0; distance /= 2)
      value += __shfl_down_sync(kWholeWarp, value, distance);
    if (threadIdx.x % 32 != 0) return;
  }
  atomicAdd(total, value);
}

template <bool kWithinBlockFirst>
__global__ void histogram(const float* in, unsigned* bins) {
  constexpr unsigned kBins = 8;
  __shared__ unsigned own[kBins];
  const unsigned bin = static_cast<unsigned>(in[thread_number()] * 97) % kBins;
  if (!kWithinBlockFirst) {
    atomicAdd(bins + bin, 1);
    return;
  }
  if (threadIdx.x < kBins) own[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(own + bin, 1);
  __syncthreads();
  if (threadIdx.x < kBins) atomicAdd(bins + threadIdx.x, own[threadIdx.x]);
}

// Latency. A thread has this many loads in flight, and `count` is a multiple of all threads' loads.

template <int kLoads>
__global__ void sum_in_strides(const float* in, float* out, unsigned count) {
  const unsigned stride = gridDim.x * blockDim.x;
  float sum = 0;
#pragma unroll 1
  for (unsigned index = thread_number(); index < count; index += kLoads * stride) {
    float values[kLoads];
    for (unsigned load = 0; load < kLoads; ++load) values[load] = in[index + load * stride];
    for (const float value : values) sum += value;
  }
  out[thread_number()] = sum;
}
