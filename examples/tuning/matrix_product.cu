// The textbook's first matrix product, with the row in x.

#include "examples/device_array.cuh"

__global__ void multiply(const float* a, const float* b, float* c, int n) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  const int column = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= n || column >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

int main() {
  const int n = 1000;
  float* a = device_array(n * n);
  float* b = device_array(n * n);
  float* c = device_array(n * n);
  const dim3 block(32, 32);
  const dim3 grid((n + block.x - 1) / block.x, (n + block.y - 1) / block.y);
  for (int repeat = 0; repeat < 5; ++repeat) multiply<<<grid, block>>>(a, b, c, n);
  print_checksum(c, n * n);
}
