// A seven-point stencil in cubic blocks.

#include "examples/device_array.cuh"

__global__ void diffuse(const float* in, float* out, size_t n) {
  const size_t x = blockIdx.x * blockDim.x + threadIdx.x;
  const size_t y = blockIdx.y * blockDim.y + threadIdx.y;
  const size_t z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
  const size_t at = (z * n + y) * n + x;
  out[at] = 0.4F * in[at] +
            0.1F * (in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + in[at - n * n] + in[at + n * n]);
}

int main() {
  const size_t n = 256;
  float* cubes[] = {device_array(n * n * n), device_array(n * n * n)};
  for (int step = 0; step < 40; ++step)
    diffuse<<<dim3(n / 8, n / 8, n / 8), dim3(8, 8, 8)>>>(cubes[step % 2], cubes[1 - step % 2], n);
  print_checksum(cubes[0], n * n * n);
}
