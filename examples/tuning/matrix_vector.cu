// One thread for each row of a matrix, in the power method's loop.

#include "examples/device_array.cuh"

__global__ void multiply(const float* matrix, const float* x, float* y, int n) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n) return;
  float sum = 0;
  for (int column = 0; column < n; ++column) sum += matrix[row * n + column] * x[column];
  y[row] = 2 * sum / n;
}

int main() {
  const int n = 4096;
  float* matrix = device_array(n * n);
  float* vectors[] = {device_array(n), device_array(n)};
  for (int step = 0; step < 20; ++step)
    multiply<<<(n + 255) / 256, 256>>>(matrix, vectors[step % 2], vectors[1 - step % 2], n);
  print_checksum(vectors[0], n);
}
