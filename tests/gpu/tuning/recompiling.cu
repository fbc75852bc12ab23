// Kernels that gain from being recompiled, and would then be wrong if a condition were missed. With the
// argument "other" the program has other data, and its last launch of each kernel breaks what the earlier
// ones suggested.

#include <cuda_runtime.h>

#include "examples/device_array.cuh"

constexpr int kBlock = 128;
constexpr int kBlocks = 16;
constexpr int kRows = kBlocks * kBlock;
constexpr int kRow = 256;
constexpr int kValues = kRows * kRow;
constexpr int kLaunches = 4;

__device__ int own_row() { return blockIdx.x * blockDim.x + threadIdx.x; }

// If `out` is `in`, a thread adds to the last value of the row that it is reading.
__device__ __forceinline__ void add_row(const float* in, float* out, int count) {
  const int first = own_row() * kRow;
  for (int column = 0; column < count; ++column) out[first + kRow - 1] += in[first + column];
}

struct Arrays {
  int count;
  const float* in;
  float* out;
};

__constant__ float weight;
__device__ float bias;

extern "C" {

__global__ void aliased_later(const float* in, float* out, int count) { add_row(in, out, count); }
__global__ void in_one_pool(const float* in, float* out, int count) { add_row(in, out, count); }
__global__ void in_updated_graph(const float* in, float* out, int count) { add_row(in, out, count); }
__global__ void in_graph_with_new_nodes(const float* in, float* out, int count) { add_row(in, out, count); }
__global__ void inside_struct(Arrays arrays) { add_row(arrays.in, arrays.out, arrays.count); }

__global__ void late_argument(float* out, int divisor) {
  unsigned value = own_row();
  for (int round = 0; round < 2048; ++round) value = value / divisor * 2654435761U + round;
  out[own_row()] += static_cast<float>(value % 1024);
}

__global__ void rewritten_variables(const float* in, float* out, int count) {
  add_row(in, out, count);
  out[own_row() * kRow] += weight + bias;
}

__global__ void across_barrier(float* board, float* out, const float* in, int divisor) {
  const int neighbour = blockIdx.x * blockDim.x + (threadIdx.x + 37) % blockDim.x;
  unsigned value = own_row();
  for (int round = 0; round < 1024; ++round) value = value / divisor * 2654435761U + round;
  board[own_row()] = 0;
  __syncthreads();
  board[neighbour] = in[own_row()];
  __syncthreads();
  out[own_row()] += board[own_row()] + static_cast<float>(value % 2);
}

__global__ void new_fusion(const float* in, float* out, int count, int clamps) {
  const int first = own_row() * kRow;
  for (int column = 1; column < count; ++column) {
    const float product = in[first + column] * in[first + column - 1];
    out[first] += clamps != 0 ? in[first] : product;
  }
}

__global__ void same_values(float* out, int divisor) {
  unsigned value = own_row();
  for (int round = 0; round < 2048; ++round) value = value / divisor * 2654435761U + round;
  out[own_row()] = static_cast<float>(value % 1024);
}
}

namespace {

bool is_other = false;

// Zeros and small whole numbers hide a stale value and a new rounding.
float* input(float usual) {
  float* array = device_array(kValues);
  const std::vector<float> values(kValues, usual);
  if (!is_other) check(cudaMemcpy(array, values.data(), kValues * sizeof(float), cudaMemcpyHostToDevice));
  return array;
}

template <typename Launch>
void run(float* out, Launch launch) {
  for (int count = 1; count <= kLaunches; ++count) launch(is_other && count == kLaunches);
  print_checksum(out, kValues);
}

void run_graphs(const float* in) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  float* out = input(1);
  const auto captured = [&](auto kernel, const float* from) {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    kernel<<<kBlocks, kBlock, 0, stream>>>(from, out, kRow);
    check(cudaStreamEndCapture(stream, &graph));
    return graph;
  };
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, captured(in_updated_graph, in)));
  run(out, [&](bool breaks) {
    cudaGraphExecUpdateResultInfo result{};
    check(cudaGraphExecUpdate(executable, captured(in_updated_graph, breaks ? out : in), &result));
    check(cudaGraphLaunch(executable, stream));
  });

  cudaGraph_t graph = captured(in_graph_with_new_nodes, in);
  cudaGraphNode_t node = nullptr;
  size_t nodes = 1;
  check(cudaGraphGetNodes(graph, &node, &nodes));
  check(cudaGraphInstantiate(&executable, graph));
  run(out, [&](bool breaks) {
    const float* from = breaks ? out : in;
    int count = kRow;
    void* arguments[] = {&from, &out, &count};
    const cudaKernelNodeParams parameters{reinterpret_cast<void*>(in_graph_with_new_nodes), kBlocks, kBlock,
                                          0, arguments};
    check(cudaGraphExecKernelNodeSetParams(executable, node, &parameters));
    check(cudaGraphLaunch(executable, stream));
  });
}

}  // namespace

int main(int count, char** /*words*/) {
  is_other = count > 1;
  const float* in = input(2);
  const float* zeros = input(0);
  float* out = input(1);
  run(out, [&](bool breaks) { aliased_later<<<kBlocks, kBlock>>>(breaks ? out : in, out, kRow); });
  run(out, [&](bool breaks) { inside_struct<<<kBlocks, kBlock>>>({kRow, breaks ? out : in, out}); });
  run(out, [&](bool breaks) { late_argument<<<kBlocks, kBlock>>>(out, breaks ? 5 : 7); });
  run(out, [&, value = 0.0F](bool /*breaks*/) mutable {
    value += 1;
    check(cudaMemcpyToSymbol(weight, &value, sizeof value));
    check(cudaMemcpyToSymbol(bias, &value, sizeof value));
    rewritten_variables<<<kBlocks, kBlock>>>(in, out, kRow);
  });
  float* board = input(0);
  run(out, [&](bool /*breaks*/) { across_barrier<<<kBlocks, kBlock>>>(board, out, zeros, 7); });
  run(out, [&](bool /*breaks*/) { new_fusion<<<kBlocks, kBlock>>>(in, out, kRow, 0); });
  // The first launch, in another shape, leaves the others nothing to change.
  same_values<<<2 * kBlocks, kBlock / 2>>>(out, 7);
  run(out, [&](bool /*breaks*/) { same_values<<<kBlocks, kBlock>>>(out, 7); });
  float* pool = device_array(2 * kValues);
  run(pool + kValues, [&](bool breaks) {
    in_one_pool<<<kBlocks, kBlock>>>(pool + (breaks ? kValues : 0), pool + kValues, kRow);
  });
  run_graphs(in);
}
