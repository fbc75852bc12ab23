// A grid-stride loop whose grid was chosen for a smaller GPU.

#include "examples/device_array.cuh"

__global__ void damp(float* values, size_t n) {
  for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < n; i += size_t{blockDim.x} * gridDim.x)
    values[i] = sinf(values[i]) * expf(-0.01F * values[i]) + 0.1F;
}

int main() {
  const size_t n = 1 << 22;
  float* values = device_array(n);
  for (int step = 0; step < 20; ++step) damp<<<32, 1024>>>(values, n);
  print_checksum(values, n);
}
