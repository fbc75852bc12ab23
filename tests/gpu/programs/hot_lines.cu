// Launches a kernel of hot_line_kernels.cuh 200 times, and prints a checksum and the time of the second half.
// Arguments: the kernel, and plain, graph, timed, reset, full, or long for six seconds of launches more.

#include <chrono>
#include <map>
#include <string>

#include "examples/device_array.cuh"
#include "tests/gpu/programs/hot_line_kernels.cuh"

namespace {

using Kernel = void (*)(float*);

// Returns milliseconds.
double launch_100(Kernel kernel, float* data, bool as_graph) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  const auto launch_10 = [&] {
    for (int launch = 0; launch < 10; ++launch) kernel<<<4096, 256, 0, stream>>>(data);
  };
  cudaGraphExec_t executable = nullptr;
  if (as_graph) {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch_10();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&executable, graph));
  }
  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < 10; ++round)
    as_graph ? check(cudaGraphLaunch(executable, stream)) : launch_10();
  check(cudaStreamSynchronize(stream));
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

void leave_free(size_t bytes) {
  size_t free_bytes = 0;
  size_t all_bytes = 0;
  void* rest = nullptr;
  check(cudaMemGetInfo(&free_bytes, &all_bytes));
  check(cudaMalloc(&rest, free_bytes - bytes));
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::map<std::string, Kernel> kernels = {{"doubles", doubles},     {"gather", gather},
                                                 {"conflicts", conflicts}, {"atomics", atomics},
                                                 {"barrier", barrier},     {"powers", powers}};
  const Kernel kernel = kernels.at(words[1]);
  const std::string way = words[2];
  float* data = device_array(kLastFloat + 1);
  if (way == "full") leave_free(size_t{200} << 20);
  if (way == "timed") {
    cudaEvent_t start = nullptr;
    check(cudaEventCreate(&start));
    kernel<<<4096, 256>>>(data);
    check(cudaEventRecord(start));
  }
  for (double spent_ms = 0; way == "long" && spent_ms < 6000;) spent_ms += launch_100(kernel, data, false);
  const double first_ms = launch_100(kernel, data, way == "graph");
  const double second_ms = launch_100(kernel, data, way == "graph");
  print_checksum(data, 1 << 20);
  std::fprintf(stderr, "%.3f and %.3f ms\n", first_ms, second_ms);
  if (way == "reset") check(cudaDeviceReset());
}
