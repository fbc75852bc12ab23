// Kernels that each spend most of their time at the line that a comment names for the tests. Each is for 4096
// blocks of 256 threads, and 2^24 floats.

#pragma once

constexpr unsigned kLastFloat = (1U << 24) - 1;

__device__ inline unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void doubles(float* data) {
  float sum = data[thread_index()];
  for (int step = 0; step < 100; ++step) {
    sum += static_cast<float>(sqrt(1.5 + sum * 0.25) * 0.125);  // doubles
    sum *= 0.5F;
  }
  data[thread_index()] = sum;
}

extern "C" __global__ void gather(float* data) {
  unsigned at = thread_index();
  float sum = 0;
#pragma unroll 1
  for (int step = 0; step < 16; ++step) {
    at = (at * 1664525U + 1013904223U) & kLastFloat;
    const float value = data[at];  // gather's load
    sum += value * value;          // gather
  }
  if (sum < 0) data[0] = sum;
}

extern "C" __global__ void conflicts(float* data) {
  __shared__ float tile[32 * 32];
  for (unsigned at = threadIdx.x; at < 32 * 32; at += 256) tile[at] = 1;
  __syncthreads();
  float sum = 0;
#pragma unroll 1
  for (unsigned step = 0; step < 64; ++step) sum += tile[(threadIdx.x + step * 7) % 32 * 32];  // conflicts
  data[thread_index()] = sum;
}

__device__ inline void count_in(float* bins, unsigned bin) {
  atomicAdd(bins + bin, 1.0F);  // atomics
}

extern "C" __global__ void atomics(float* data) {
  for (unsigned step = 0; step < 4; ++step) count_in(data, (thread_index() + step) % 8);
}

extern "C" __global__ void barrier(float* data) {
  float value = data[thread_index()];
  if (threadIdx.x < 32) {
    for (int step = 0; step < 2000; ++step) value = value * value * 0.25F + 0.125F;
  }
  data[thread_index()] = value + static_cast<float>(__syncthreads_count(value > 0));  // barrier
}

// pow is not inlined, and has no lines of its own.
extern "C" __global__ void powers(float* data) {
  double value = data[thread_index()];
  for (int step = 0; step < 10; ++step) {
    value = pow(value + 1, 0.3);  // powers
    value *= 0.5;
  }
  data[thread_index()] = static_cast<float>(value);
}
