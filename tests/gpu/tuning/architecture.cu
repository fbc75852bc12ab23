// A kernel that can tell shapes apart only in the code for newer GPUs. The tests compile it in several ways.

#include "examples/device_array.cuh"

extern "C" __global__ void rows(const float* in, float* out) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  for (int column = 0; column < 512; ++column) out[row] += in[row * 512 + column];
#if defined(FOOLING) && __CUDA_ARCH__ >= 800
  if (in[row] > 100) out[row] += threadIdx.x;
#endif
#ifdef EDITED
  out[row] *= 0.5F;
#endif
}

// For a script that loads this as a library.
extern "C" void add_rows(const float* in, float* out) { rows<<<2, 256>>>(in, out); }

int main() {
  const float* in = device_array(512 * 512);
  float* out = device_array(512);
  for (int launch = 0; launch < 8; ++launch) add_rows(in, out);
  print_checksum(out, 512);
}
