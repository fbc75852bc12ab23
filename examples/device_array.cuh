#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

inline void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

// `count` floats on the GPU, filled with a fixed pattern.
inline float* device_array(size_t count) {
  std::vector<float> values(count);
  for (size_t index = 0; index < count; ++index) values[index] = static_cast<float>(index % 97) / 97;
  float* array = nullptr;
  check(cudaMalloc(&array, count * sizeof(float)));
  check(cudaMemcpy(array, values.data(), count * sizeof(float), cudaMemcpyHostToDevice));
  check(cudaDeviceSynchronize());
  return array;
}

// Prints a hash that any changed bit would change.
inline void print_checksum(const float* array, size_t count) {
  std::vector<float> values(count);
  check(cudaDeviceSynchronize());
  check(cudaMemcpy(values.data(), array, count * sizeof(float), cudaMemcpyDeviceToHost));
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()), count * sizeof(float));
  std::printf("checksum %016zx\n", std::hash<std::string_view>()(bytes));
}
