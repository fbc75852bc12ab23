// Gaussian elimination: two short kernels for each column, in grids that shrink.

#include "examples/device_array.cuh"

__global__ void find_factors(const float* matrix, float* factors, int n, int pivot) {
  const int row = pivot + 1 + blockIdx.x * blockDim.x + threadIdx.x;
  if (row < n) factors[row] = matrix[row * n + pivot] / (matrix[pivot * n + pivot] + n);
}

__global__ void subtract(float* matrix, const float* factors, int n, int pivot) {
  const int column = pivot + blockIdx.x * blockDim.x + threadIdx.x;
  const int row = pivot + 1 + blockIdx.y * blockDim.y + threadIdx.y;
  if (row < n && column < n) matrix[row * n + column] -= factors[row] * matrix[pivot * n + column];
}

int main() {
  const int n = 2048;
  float* matrix = device_array(n * n);
  float* factors = device_array(n);
  for (int pivot = 0; pivot < n - 1; ++pivot) {
    const int left = n - pivot;
    find_factors<<<(left + 511) / 512, 512>>>(matrix, factors, n, pivot);
    subtract<<<dim3((left + 31) / 32, (left + 31) / 32), dim3(32, 32)>>>(matrix, factors, n, pivot);
  }
  print_checksum(matrix, n * n);
}
