// Launches scale(in, out, factor, offset) four times on the simulated GPU, and prints its result. Most words
// on the command line change the last launch. Recompiled code takes a quarter of the time, and says on stderr
// that it has run.

#include <cstdio>
#include <numeric>
#include <set>

#include "tests/simulated_gpu/compilers.h"
#include "tests/simulated_gpu/memory.h"

namespace {

using fake::argument;
using fake::at;

constexpr size_t kValues = 1024;
constexpr size_t kBytes = kValues * sizeof(uint32_t);

constexpr const char* kPtx = R"(.version 8.0
.target sm_90
.address_size 64
.visible .entry scale(.param .u64 p_in, .param .u64 p_out, .param .u32 p_factor, .param .u64 p_offset) {
  .reg .b32 i, block, value, factor;
  .reg .b64 in, out, offset;
  ld.param.u64 in, [p_in];
  ld.param.u64 out, [p_out];
  ld.param.u32 factor, [p_factor];
  mov.u32 block, %ctaid.x;
  mov.u32 i, %tid.x;
  mad.lo.s32 i, block, 256, i;
  mad.wide.s32 in, i, 4, in;
  mad.wide.s32 out, i, 4, out;
  ld.global.u32 value, [in];
  mul.lo.s32 value, value, factor;
  bar.sync 0;
  st.global.u32 [out], value;
  ret;
}
)";

constexpr const char* kSource =
    R"(extern "C" __global__ void scale(const int* in, int* out, int factor, long offset) {
  const int value = in[blockIdx.x * 256 + threadIdx.x] * factor;
  __syncthreads();
  out[blockIdx.x * 256 + threadIdx.x] = value;
})";

std::set<std::string> words;
int new_launches = 0;

bool is(const char* word) { return words.contains(word); }

void require(CUresult result) {
  if (result != CUDA_SUCCESS) std::_Exit(70);
}

// A link is given PTX and then given up. The next has the same handle, and only a cubin.
std::string linked_again() {
  std::string ptx = kPtx;
  std::string cubin = fake::compiled(kSource, "CUBIN");
  auto* const state = reinterpret_cast<CUlinkState>(&cubin);
  void* result = nullptr;
  require(cuLinkAddData(state, CU_JIT_INPUT_PTX, ptx.data(), ptx.size(), "", 0, nullptr, nullptr));
  require(cuLinkDestroy(state));
  require(cuLinkAddData(state, CU_JIT_INPUT_CUBIN, cubin.data(), cubin.size(), "", 0, nullptr, nullptr));
  require(cuLinkComplete(state, &result, nullptr));
  return cubin;
}

std::string with_statement(const char* declaration, const char* statement) {
  std::string ptx = kPtx;
  ptx.insert(ptx.find("bar.sync"), statement);
  return ptx.insert(ptx.find(".visible"), declaration);
}

std::string image() {
  if (is("printf"))
    return with_statement(".extern .func vprintf(.param .b64 a, .param .b64 b);",
                          ".reg .pred bad; .param .b64 a; st.param.b64 [a], 0; setp.eq.u32 bad, value, 0; "
                          "@bad call vprintf, (a, a);");
  if (is("atomics")) return with_statement("", "red.global.add.f32 [out], 0f3F800000;");
  if (is("relinked")) return linked_again();
  if (is("pascal")) return std::string(kPtx).replace(std::string_view(kPtx).find("sm_90"), 5, "sm_60");
  if (is("nvrtc")) return fake::compiled(kSource, "CUBIN");
  if (is("lto")) return fake::linked(fake::compiled(kSource, "LTOIR"), true);
  return is("linked") ? fake::linked(kPtx, false) : kPtx;
}

uint64_t multiply(const CUDA_KERNEL_NODE_PARAMS& launch) {
  static uint32_t noise = 0;
  for (size_t index = 0; index < kValues; ++index) {
    at<uint32_t>(argument<CUdeviceptr>(launch, 1))[index] =
        at<uint32_t>(argument<CUdeviceptr>(launch, 0))[index] * argument<uint32_t>(launch, 2);
  }
  if (is("atomics")) *at<uint32_t>(argument<CUdeviceptr>(launch, 1)) = ++noise;
  return 80'000;
}

// With "prints", every launch takes the path with the printf.
uint64_t scale(const CUDA_KERNEL_NODE_PARAMS& launch) {
  if (is("prints")) std::puts("an error");
  return multiply(launch);
}

uint64_t recompiled_scale(const CUDA_KERNEL_NODE_PARAMS& launch) {
  ++new_launches;
  if (is("faulty")) fake::current_context()->sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
  if (CUdeviceptr flag = 0; is("prints")) {
    require(cuModuleGetGlobal(&flag, nullptr, launch.func->module, "warpwise_would_print"));
    *at<uint32_t>(flag) = 1;
  }
  return is("lazy") ? 1000 : multiply(launch) / 4;
}

struct Arguments {
  CUdeviceptr in = 0;
  CUdeviceptr out = 0;
  uint32_t factor = 3;
  uint64_t offset = 0;
  unsigned blocks = 4;
  std::array<void*, 4> pointers{&in, &out, &factor, &offset};
};

std::array<std::array<uint32_t, kValues>, 2> own;
CUdeviceptr address_of(std::array<uint32_t, kValues>& array) {
  return reinterpret_cast<CUdeviceptr>(array.data());
}

void change(Arguments& last) {
  if (is("factor")) last.factor = 5;
  if (is("grid")) last.blocks = 5;
  if (is("offset")) last.offset = last.in;
  if (is("alias")) last.in = last.out;
  if (is("overlap")) last.in = last.out + kBytes - 4;
  if (is("pooled")) last.in = last.out + kBytes;
  if (is("host")) require(cuMemAllocHost(reinterpret_cast<void**>(&last.in), kBytes));
  if (is("unknown") || is("mapped")) last.in = address_of(own[0]);
  if (is("mapped")) require(cuMemMap(last.in, kBytes, 0, 1, 0));
  if (is("helper")) {
    CUctx_st helper;
    require(cuCtxDestroy(&helper));
  }
  if (is("twice") && !is("later")) require(cuMemMap(address_of(own[1]), kBytes, 0, 1, 0));
}

CUDA_KERNEL_NODE_PARAMS node_for(CUfunction kernel, Arguments& given) {
  return {kernel, given.blocks, 1, 1, 256, 1, 1, 0, given.pointers.data()};
}

// The graph is made once. With "twice", its input is mapped a second time before the last launch.
void replay(CUstream stream, CUgraph graph) {
  CUgraphExec executable = nullptr;
  require(cuGraphInstantiateWithFlags(&executable, graph,
                                      is("device") ? CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH : 0));
  for (int launch = 0; launch < 3; ++launch) require(cuGraphLaunch(executable, stream));
  require(is("cut") ? cuGraphDestroyNode(graph->nodes[0]) : cuGraphDestroy(graph));
  if (is("twice")) require(cuMemMap(address_of(own[1]), kBytes, 0, 1, 0));
  require(cuGraphLaunch(executable, stream));
  require(cuGraphExecDestroy(executable));
}

void launch_all(CUfunction kernel, Arguments& usual, Arguments& last) {
  CUstream stream = nullptr;
  require(cuStreamCreate(&stream, 0));
  const auto launch = [&](Arguments& given) {
    require(cuLaunchKernel(kernel, given.blocks, 1, 1, 256, 1, 1, 0, stream, given.pointers.data(), nullptr));
  };
  const auto captured = [&](Arguments& given) {
    CUgraph graph = nullptr;
    require(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(given);
    require(cuStreamEndCapture(stream, &graph));
    return graph;
  };
  for (unsigned front = 1; is("wavefront") && front <= 200; ++front)
    require(cuLaunchKernel(kernel, front, 1, 1, front, 1, 1, 0, stream, usual.pointers.data(), nullptr));
  if (is("later")) return replay(stream, captured(last));
  // Another kernel waits for the first launch of this one.
  CUfunc_st waiter{.name = "waiter", .waits = true};
  if (is("waiter")) require(cuLaunchKernel(&waiter, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  CUgraph graph = is("update") || is("set") ? captured(usual) : nullptr;
  CUgraphExec executable = nullptr;
  if (graph != nullptr) require(cuGraphInstantiateWithFlags(&executable, graph, 0));
  for (Arguments* given : {&usual, &usual, &usual, &last}) {
    const CUDA_KERNEL_NODE_PARAMS node = node_for(kernel, *given);
    if (given == &last && is("remade")) {
      // As when another thread releases the primary context, and a third retains it before the first is back.
      require(cuDevicePrimaryCtxRelease(0));
      ++fake::current_context()->uid;
    }
    if (is("update")) require(cuGraphExecUpdate(executable, captured(*given), nullptr));
    if (is("set")) require(cuGraphExecKernelNodeSetParams(executable, graph->nodes[0], &node));
    graph == nullptr ? launch(*given) : require(cuGraphLaunch(executable, stream));
  }
}

}  // namespace

int main(int count, char** given) {
  words = {given + 1, given + count};
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  fake::parameter_sizes() = {8, 8, 4, 8};
  fake::cubin_body() = recompiled_scale;
  require(cuInit(0));
  require(cuDevicePrimaryCtxRetain(&context, 0));
  require(cuCtxSetCurrent(context));
  require(cuModuleLoadData(&module, image().c_str()));
  require(cuModuleGetFunction(&kernel, module, "scale"));
  kernel->body = scale;
  if (is("pascal")) kernel->attributes[CU_FUNC_ATTRIBUTE_PTX_VERSION] = 60;

  Arguments usual;
  require(cuMemAlloc(&usual.in, kBytes));
  require(cuMemAlloc(&usual.out, 4 * kBytes));
  std::iota(at<uint32_t>(usual.in), at<uint32_t>(usual.in) + kValues, 1);
  if (is("rewrites")) scale(node_for(kernel, usual));
  Arguments last{usual.in, usual.out};
  change(last);
  launch_all(kernel, usual, last);
  std::printf("%u\n", std::accumulate(at<uint32_t>(usual.out), at<uint32_t>(usual.out) + 4 * kValues, 0U,
                                      [](uint32_t sum, uint32_t value) { return 31 * sum + value; }));
  if (is("telling"))
    std::printf("time: %d ms\nkernels: %s\n", new_launches,
                fake::is_set("WARPWISE_PLAN") && new_launches > 0 && *std::getenv("WARPWISE_PLAN") != 0
                    ? "new"
                    : "old");
  std::fprintf(stderr, "%d new\n", new_launches);
}
