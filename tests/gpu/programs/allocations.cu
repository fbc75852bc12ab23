// Allocates memory of each kind, leaks, or runs out. Argument: kinds, leak, cache, fail or survive.
// With `kinds` it prints by how many bytes cudaMemGetInfo's free memory fell.

#include <cuda.h>

#include <deque>
#include <string>

#include "examples/device_array.cuh"

namespace {

constexpr size_t kMib = size_t{1} << 20;

__global__ void fill(float* data) { data[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

void check_driver(CUresult result) { check(static_cast<cudaError_t>(result)); }

size_t free_bytes() {
  size_t unused = 0;
  size_t all = 0;
  check(cudaDeviceSynchronize());
  check(cudaMemGetInfo(&unused, &all));
  return unused;
}

// Its handle is released at once, as NCCL's are, and its mapping keeps it alive.
CUdeviceptr mapped(size_t bytes) {
  const CUmemAllocationProp where{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemGenericAllocationHandle handle = 0;
  CUdeviceptr address = 0;
  check_driver(cuMemCreate(&handle, bytes, &where, 0));
  check_driver(cuMemAddressReserve(&address, bytes, 0, 0, 0));
  check_driver(cuMemMap(address, bytes, 0, handle, 0));
  check_driver(cuMemRelease(handle));
  return address;
}

void launch_graph_that_allocates(size_t bytes, cudaStream_t stream) {
  float* data = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(cudaMallocAsync(&data, bytes, stream));
  fill<<<1, 32, 0, stream>>>(data);
  check(cudaFreeAsync(data, stream));
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph));
  check(cudaGraphLaunch(executable, stream));
}

void allocate_each_kind() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  fill<<<1, 32>>>(device_array(32));
  const size_t before = free_bytes();
  float* data = nullptr;
  size_t pitch = 0;
  cudaArray_t array = nullptr;
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  check_driver(cuMemUnmap(mapped(700 * kMib), 700 * kMib));
  mapped(500 * kMib);
  check(cudaMallocPitch(&data, &pitch, 4000, 50 * 1024));
  check(cudaMallocArray(&array, &format, 8192, 8192));
  check(cudaMallocHost(&data, 64 * kMib));
  check(cudaMallocAsync(&data, 320 * kMib, stream));
  launch_graph_that_allocates(128 * kMib, stream);
  check(cudaMallocManaged(&data, 256 * kMib));
  check(cudaMemset(data, 0, 256 * kMib));
  check(cudaMalloc(&data, 1000 * kMib));
  std::printf("%zu\n", before - free_bytes());
  check(cudaFree(data));
}

void run_steps(size_t most_kept) {
  std::deque<float*> kept;
  for (int step = 0; step < 50; ++step) {
    check(cudaMalloc(&kept.emplace_back(), 16 * kMib));  // leak
    fill<<<4096, 256>>>(kept.back());
    check(cudaDeviceSynchronize());
    for (; kept.size() > most_kept; kept.pop_front()) check(cudaFree(kept.front()));
  }
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::string way = words[1];
  if (way == "kinds") allocate_each_kind();
  if (way == "leak" || way == "cache") run_steps(way == "leak" ? SIZE_MAX : 10);
  if (way != "fail" && way != "survive") return 0;
  const size_t bytes = free_bytes() / 4 * 3;
  float* first = nullptr;
  float* second = nullptr;
  check(cudaMalloc(&first, bytes));                                              // holds
  if (cudaMalloc(&second, bytes) != cudaSuccess && way == "fail") std::abort();  // fails
  fill<<<1, 32>>>(first);
}
