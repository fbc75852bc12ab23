// Launches one kernel six times on the simulated GPU and prints its result. The words on the command line
// choose how it behaves. In blocks of 32 it takes 20 us, and each doubling away from that adds as much again.

#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <numeric>
#include <set>
#include <thread>

#include "tests/simulated_gpu/memory.h"

namespace {

using fake::at;

constexpr size_t kValues = 1 << 16;

std::set<std::string> words;
CUdeviceptr calls = 0;
int* flag = nullptr;  // in pinned memory

bool is(const char* word) { return words.contains(word); }

void require(CUresult result) {
  if (result != CUDA_SUCCESS) std::_Exit(70);
}

std::string ptx() {
  const bool knows_block = is("unproved") || is("fault") || is("hang");
  return std::string(".version 8.0\n.target ") + (is("old_ptx") ? "sm_75" : "sm_90") + R"(
.global .u32 calls;
.visible .entry add(.param .u64 out) {
  .reg .b32 %r<6>;
  .reg .b64 %rd<3>;
  ld.param.u64 %rd1, [out];
  mov.u32 %r1, %ctaid.x;
  mov.u32 %r2, %ntid.x;
  mov.u32 %r3, %tid.x;
  mad.lo.s32 %r4, %r1, %r2, %r3;
  mad.wide.s32 %rd2, %r4, 4, %rd1;
  )" + (is("pageable") ? "ld.global.u64 %rd2, [%rd1];" : "") +
         (is("polling")
              ? ".reg .pred p; wait: ld.volatile.global.u32 %r5, [%rd1]; setp.eq.u32 p, %r5, 7; @p bra wait;"
              : "") +
         "st.global.u32 [%rd2], " +
         (knows_block    ? "%r3"
          : is("edited") ? "7"
                         : "%r4") +
         ";\n  ret;\n}\n";
}

uint32_t new_value(uint32_t old, uint32_t thread, unsigned block) {
  static uint32_t noise = 0;
  if (is("nan")) return 0x7fffffff;
  if (is("idle")) return old;
  return 3 * old + thread + (is("unsteady") ? ++noise : 0) + (is("racy") ? block : 0);
}

uint64_t add(const CUDA_KERNEL_NODE_PARAMS& launch) {
  const unsigned block = launch.blockDimX;
  if (is("fault") && block != 256) fake::current_context()->sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
  while (is("hang") && block != 256) pause();
  if (is("raising") && block != 256) *flag = 1;
  auto* out = at<uint32_t>(fake::argument<CUdeviceptr>(launch, 0));
  if (is("indirect"))
    out = at<uint32_t>(*reinterpret_cast<CUdeviceptr*>(out)) - (is("past_end") ? kValues : 0);
  const uint32_t before = is("idle") || is("nan") ? 0 : ++*at<uint32_t>(calls);
  for (uint32_t thread = 0; thread < launch.gridDimX * block; ++thread)
    out[thread] = new_value(out[thread] + before, thread, block);
  // A trial is only a forecast of the whole run.
  const bool is_good = is("good") || (is("mirage") && fake::is_set("CUDA_INJECTION64_PATH"));
  return static_cast<uint64_t>(20'000 * (1 + std::abs(std::log2(block / (is_good ? 256.0 : 32.0)))));
}

void launch_all(CUfunction kernel, CUdeviceptr* target) {
  unsigned blocks = is("large") ? 64 : is("larger") ? 8 : 4;
  void* parameters[] = {target};
  CUstream stream = nullptr;
  require(cuStreamCreate(&stream, 0));
  const auto launch = [&] {
    require(is("cooperative")
                ? cuLaunchCooperativeKernel(kernel, blocks, 1, 1, 256, 1, 1, 0, stream, parameters)
                : cuLaunchKernel(kernel, blocks, 1, 1, 256, is("repeating") ? 2 : 1, 1, 0, stream, parameters,
                                 nullptr));
  };
  if (!is("graph")) {
    for (int count = 0; count < 6; ++count, blocks *= is("growing") ? 2 : 1) launch();
    return;
  }
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  require(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  launch();
  launch();
  require(cuStreamEndCapture(stream, &graph));
  if (CUDA_KERNEL_NODE_PARAMS read; is("reading"))
    require(cuGraphKernelNodeGetParams(graph->nodes[1], &read));
  require(cuGraphInstantiateWithFlags(&executable, graph,
                                      is("device") ? CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH : 0));
  if (graph->nodes[0]->parameters.blockDimX != 256) std::puts("the program's own graph has changed");
  require(cuGraphLaunch(executable, stream));
  require(cuGraphLaunch(executable, stream));
  require(cuGraphExecKernelNodeSetParams(executable, graph->nodes[0], &graph->nodes[0]->parameters));
  require(cuGraphLaunch(executable, stream));
}

// A trial that put this thread's memory back would lose one of its copies.
void copy_until(const std::atomic<bool>& is_done, CUcontext context) {
  CUdeviceptr counter = 0;
  require(cuCtxSetCurrent(context));
  require(cuMemAlloc(&counter, sizeof(int)));
  for (int value = 1, found = 0; !is_done; ++value) {
    require(cuMemcpyHtoDAsync(counter, &value, sizeof value, nullptr));
    require(cuMemcpyDtoHAsync(&found, counter, sizeof value, nullptr));
    if (found != value) std::puts("a copy was lost");
  }
}

}  // namespace

int main(int count, char** given) {
  words = {given + 1, given + count};
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  require(cuInit(0));
  require(cuDevicePrimaryCtxRetain(&context, 0));
  require(cuCtxSetCurrent(context));
  if (is("library")) {
    CUlibrary library = nullptr;
    CUkernel handle = nullptr;
    require(cuLibraryLoadData(&library, ptx().c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    require(cuLibraryGetKernel(&handle, library, "add"));
    require(cuLibraryGetModule(&module, library));
    kernel = handle;
  } else {
    require(cuModuleLoadData(&module, ptx().c_str()));
    require(cuModuleGetFunction(&kernel, module, "add"));
  }
  require(cuModuleGetGlobal(&calls, nullptr, module, "calls"));
  fake::function_behind(kernel)->body = add;

  CUdeviceptr out = 0;
  std::vector<uint32_t> pageable(kValues);
  if (is("pageable")) {
    out = reinterpret_cast<CUdeviceptr>(pageable.data());
  } else if (is("host") || is("indirect")) {
    require(cuMemAllocHost(reinterpret_cast<void**>(&out), 4 * kValues));
  } else {
    require(is("managed") ? cuMemAllocManaged(&out, 4 * kValues, 0) : cuMemAlloc(&out, 4 * kValues));
  }
  CUdeviceptr target = out;
  if (is("indirect")) require(cuMemAlloc(&target, 64));
  if (is("indirect")) *at<CUdeviceptr>(target) = out + (is("past_end") ? 4 * kValues : 0);
  if (is("flag")) {
    require(cuMemAllocHost(reinterpret_cast<void**>(&flag), sizeof *flag));
    at<void*>(out)[kValues / 2 - 1] = flag;
  }
  if (CUipcMemHandle handle; is("shared")) require(cuIpcGetMemHandle(&handle, out));
  const CUmemAccessDesc grant{{CU_MEM_LOCATION_TYPE_DEVICE, is("peer") ? 1 : 0},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  if (is("granted")) require(cuMemSetAccess(out, kValues, &grant, 1));
  if (is("pool")) require(cuMemPoolSetAccess(nullptr, &grant, 1));

  std::atomic<bool> is_done{!is("thread")};
  std::thread other(copy_until, std::cref(is_done), context);
  if (is_done) other.join();
  launch_all(kernel, &target);
  if (!is_done.exchange(true)) other.join();
  if (is("flag") && *flag != 0) std::puts("the flag is set");
  if (is("flag")) at<void*>(out)[kValues / 2 - 1] = nullptr;
  std::printf("%u\n", std::accumulate(at<uint32_t>(out), at<uint32_t>(out) + kValues, 0U,
                                      [](uint32_t sum, uint32_t value) { return 31 * sum + value; }));
  if (is("_exit")) _exit(std::fflush(stdout));
  return is("fails") ? 3 : 0;
}
