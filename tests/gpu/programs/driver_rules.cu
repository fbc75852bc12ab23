// Cases that depend on how the driver behaves. The argument names one.
#include <cuda.h>

#include <atomic>
#include <cstdio>
#include <string>
#include <thread>

__global__ void count(int* cells) { cells[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

__global__ void count_before(int* end) {
  end[-1 - static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x)] += 1;
}

__device__ __noinline__ void say(int value) { printf("said %d\n", value); }
__device__ void (*speaker)(int) = say;
__global__ void speak(int* cells) {
  cells[blockIdx.x * blockDim.x + threadIdx.x] += 1;
  if (blockIdx.x + threadIdx.x == 0) speaker(cells[0]);
}

namespace {

constexpr int kCells = 1 << 20;

// Two kernels with grids of `base + 1` and `base + 2`, and a third that depends on both.
cudaGraph_t make_graph(int* cells, unsigned base, bool is_reordered, cudaGraphNode_t (&nodes)[3]) {
  cudaGraph_t graph = nullptr;
  cudaGraphCreate(&graph, 0);
  void* arguments[] = {&cells};
  for (unsigned index = 0; index < 3; ++index) {
    const cudaKernelNodeParams kernel{
        reinterpret_cast<void*>(count), base + index + 1, 32, 0, arguments, nullptr};
    const cudaGraphNode_t earlier[] = {nodes[is_reordered ? 1 : 0], nodes[is_reordered ? 0 : 1]};
    cudaGraphAddKernelNode(&nodes[index], graph, earlier, index == 2 ? 2 : 0, &kernel);
  }
  return graph;
}

// The driver pairs the grid of 2 with that of 11, so those of 12 and 13 run.
void update_in_another_order(int* cells) {
  cudaGraphNode_t nodes[3] = {};
  cudaGraphNode_t fresh_nodes[3] = {};
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, make_graph(cells, 0, true, nodes));
  cudaGraphExecUpdateResultInfo outcome{};
  std::printf("%d\n", cudaGraphExecUpdate(executable, make_graph(cells, 10, false, fresh_nodes), &outcome));
  cudaGraphNodeSetEnabled(executable, nodes[1], 0);
  cudaGraphLaunch(executable, nullptr);
}

void capture_beside_launches(int* cells) {
  std::atomic<bool> is_done{false};
  int spoiled = 0;
  std::thread capturer([&] {
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    while (!is_done) {
      cudaGraph_t graph = nullptr;
      cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
      cudaMemsetAsync(cells, 0, 4, stream);
      spoiled += cudaStreamEndCapture(stream, &graph) == cudaSuccess ? 0 : 1;
      cudaGraphDestroy(graph);
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  });
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  for (unsigned round = 0; round < 2000; ++round) count<<<kCells / 32 - round % 20, 32, 0, stream>>>(cells);
  cudaStreamSynchronize(stream);
  is_done = true;
  capturer.join();
  std::printf("%d spoiled\n", spoiled);
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::string name = words[1];
  int* cells = nullptr;
  name == "past_pinned" ? cudaMallocHost(&cells, kCells * sizeof(int))
                        : cudaMalloc(&cells, kCells * sizeof(int));
  cudaMemset(cells, 0, kCells * sizeof(int));
  if (name == "update") update_in_another_order(cells);
  if (name == "capture") capture_beside_launches(cells);
  if (name == "past_pinned") {
    count_before<<<kCells / 32, 32>>>(cells + kCells);
    cudaDeviceSynchronize();
    std::printf("counted %d\n", cells[0]);
  }
  if (name == "print") speak<<<kCells / 32, 32>>>(cells);
  if (name == "dma_buf") {
    int descriptor = -1;
    cuMemGetHandleForAddressRange(&descriptor, reinterpret_cast<CUdeviceptr>(cells), kCells * sizeof(int),
                                  CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0);
    count<<<kCells / 32, 32>>>(cells);
    std::puts(descriptor < 0 ? "not exported" : "exported");
  }
  return cudaDeviceSynchronize();
}
