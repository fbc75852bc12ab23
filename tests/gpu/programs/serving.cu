// What inference servers do. Arguments: "dependent 0", "dependent 1", which lets a kernel start early and
// wait, "batch" and the copies in each, or "serve" and the cycles of a step, which it repeats for three
// seconds.

#include <chrono>
#include <string>
#include <vector>

#include "examples/device_array.cuh"

__device__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

__global__ void layer(long long cycles) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  spin(cycles);
}

__global__ void tail() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
  spin(4000);
}

namespace {

constexpr long long kLayerCycles = 200'000;

void launch_dependent(cudaStream_t stream, int may_start_early) {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = may_start_early;
  const cudaLaunchConfig_t configuration{dim3(8), dim3(256), 0, stream, &early, 1};
  for (int step = 0; step < 400; ++step) {
    layer<<<132, 256, 0, stream>>>(kLayerCycles);
    check(cudaLaunchKernelEx(&configuration, tail));
  }
}

// 8 MiB in each of 20 steps, with gaps so that the driver cannot join the pieces.
void copy_batches([[maybe_unused]] cudaStream_t stream, [[maybe_unused]] size_t pieces) {
#if CUDART_VERSION >= 13000
  constexpr size_t kBytes = size_t{8} << 20;
  char* host = nullptr;
  char* device = nullptr;
  check(cudaMallocHost(&host, 2 * kBytes));
  check(cudaMalloc(&device, 2 * kBytes));
  const std::vector<size_t> sizes(pieces, kBytes / pieces);
  std::vector<void*> to;
  std::vector<const void*> from;
  for (size_t piece = 0; piece < pieces; ++piece) {
    to.push_back(device + 2 * piece * sizes[0]);
    from.push_back(host + 2 * piece * sizes[0]);
  }
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  size_t first = 0;
  for (int step = 0; step < 20; ++step) {
    check(cudaMemcpyBatchAsync(to.data(), from.data(), sizes.data(), pieces, &attributes, &first, 1, stream));
    layer<<<132, 256, 0, stream>>>(kLayerCycles);
  }
#endif
}

}  // namespace

int main(int /*count*/, char** words) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(3);
  const std::string mode = words[1];
  const int number = std::stoi(words[2]);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  if (mode == "dependent") launch_dependent(stream, number);
  if (mode == "batch") copy_batches(stream, number);
  while (mode == "serve" && std::chrono::steady_clock::now() < end) {
    layer<<<132, 256, 0, stream>>>(number);
    check(cudaStreamSynchronize(stream));
  }
  check(cudaStreamSynchronize(stream));
}
