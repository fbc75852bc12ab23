// A five-point stencil in 8x8 blocks, replayed as a graph.

#include "examples/device_array.cuh"

__global__ void relax(const float* in, float* out, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  const int at = y * n + x;
  out[at] = 0.25F * (in[at - 1] + in[at + 1] + in[at - n] + in[at + n]);
}

int main() {
  const int n = 4096;
  float* plates[] = {device_array(n * n), device_array(n * n)};
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t two_steps = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int step = 0; step < 2; ++step)
    relax<<<dim3(n / 8, n / 8), dim3(8, 8), 0, stream>>>(plates[step], plates[1 - step], n);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&two_steps, graph));
  for (int step = 0; step < 20; ++step) check(cudaGraphLaunch(two_steps, stream));
  print_checksum(plates[0], n * n);
}
