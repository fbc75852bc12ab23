// Direct forces between 4,096 bodies, in the largest block there is: four blocks for the whole GPU.

#include "examples/device_array.cuh"

__global__ void attract(const float4* bodies, float4* velocities, int n) {
  const int i = threadIdx.x + blockDim.x * blockIdx.x;
  if (i >= n) return;
  float4 velocity = velocities[i];
  for (int j = 0; j < n; ++j) {
    const float dx = bodies[j].x - bodies[i].x, dy = bodies[j].y - bodies[i].y,
                dz = bodies[j].z - bodies[i].z;
    const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01F);
    const float pull = 1e-4F * bodies[j].w * inverse * inverse * inverse;
    velocity.x += pull * dx;
    velocity.y += pull * dy;
    velocity.z += pull * dz;
  }
  velocities[i] = velocity;
}

int main() {
  const int n = 4096;
  auto* bodies = reinterpret_cast<float4*>(device_array(4 * n));
  float* velocities = device_array(4 * n);
  for (int step = 0; step < 10; ++step)
    attract<<<n / 1024, 1024>>>(bodies, reinterpret_cast<float4*>(velocities), n);
  print_checksum(velocities, 4 * n);
}
