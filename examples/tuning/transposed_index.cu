// An element-wise sum in which x runs down the rows.

#include "examples/device_array.cuh"

__global__ void accumulate(float* total, const float* part, int rows, int columns) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int j = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < rows && j < columns) total[i * columns + j] += part[i * columns + j];
}

int main() {
  const int n = 4096;
  float* total = device_array(n * n);
  float* part = device_array(n * n);
  for (int step = 0; step < 20; ++step) accumulate<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(total, part, n, n);
  print_checksum(total, n * n);
}
