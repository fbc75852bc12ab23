// An image whose pixels take very different times, drawn once.

#include "examples/device_array.cuh"

__global__ void draw(float* image, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const float real = 3.0F * x / width - 2, imaginary = 2.0F * y / height - 1;
  float a = 0, b = 0;
  int steps = 0;
  for (; steps < 4000 && a * a + b * b < 4; ++steps) {
    const float next = a * a - b * b + real;
    b = 2 * a * b + imaginary;
    a = next;
  }
  image[y * width + x] = steps;
}

int main() {
  const int width = 1920, height = 1080;
  float* image = device_array(width * height);
  draw<<<dim3((width + 31) / 32, (height + 31) / 32), dim3(32, 32)>>>(image, width, height);
  print_checksum(image, width * height);
}
