// Four floats a thread, in blocks of 256: there is nothing to gain.

#include "examples/device_array.cuh"

__global__ void saxpy(float a, const float4* x, float4* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    y[i] = make_float4(a * x[i].x + y[i].x, a * x[i].y + y[i].y, a * x[i].z + y[i].z, a * x[i].w + y[i].w);
}

int main() {
  const int n = 1 << 22;
  auto* x = reinterpret_cast<float4*>(device_array(4 * n));
  float* y = device_array(4 * n);
  for (int step = 0; step < 40; ++step) saxpy<<<n / 256, 256>>>(0.5F, x, reinterpret_cast<float4*>(y), n);
  print_checksum(y, 4 * n);
}
