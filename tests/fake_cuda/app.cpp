// Finds the driver as the CUDA runtime does, and then does the steps on its command line, such as
// "launch=100 graph=5". A step that goes wrong ends it with status 70.

#include <cudaProfiler.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#else
#define nvtxRangePopPayload(domain, payloads, count) nvtxRangePop()
#endif
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <map>
#include <thread>

#include "tests/fake_cuda/cupti_client.h"
#include "tests/fake_cuda/fake.h"
#include "tests/fake_cuda/library_time.h"

namespace {

CUfunc_st saxpy{"_Z5saxpyiPf"};
CUfunc_st spiller{.name = "_Z7spillerv", .registers = 40, .static_shared_bytes = 512, .local_bytes = 96};
CUfunc_st tiny{.name = "tiny", .duration_ns = 1500};
CUfunc_st unfinished{.name = "unfinished", .duration_ns = 0};
CUfunc_st communicator{"ncclDevKernel_AllReduce"};
CUfunc_st faulting{fake::kFaultingKernel};
CUfunc_st reloaded;
CUcontext context = nullptr;
size_t rival_bytes = 0;
nvtxRangeId_t started_range = 0;

void require(bool holds) {
  if (!holds) std::_Exit(70);
}

template <typename Function>
Function* entry(const char* name, cuuint64_t flags = CU_GET_PROC_ADDRESS_LEGACY_STREAM) {
  static const auto look_up = [] {
    auto* first = reinterpret_cast<decltype(&cuGetProcAddress)>(
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
    void* second = nullptr;
    first("cuGetProcAddress", &second, 13000, 0, nullptr);
    return reinterpret_cast<decltype(first)>(second);
  }();
  void* function = nullptr;
  require(look_up(name, &function, 13000, flags, nullptr) == CUDA_SUCCESS);
  return reinterpret_cast<Function*>(function);
}
#define DRIVER(function) entry<decltype(function)>(#function)
[[gnu::noinline]] void launch_kernel(CUfunc_st& kernel, unsigned grid, unsigned block,
                                     CUstream stream = nullptr) {
  static auto* const launch = DRIVER(cuLaunchKernel);
  errno = EDOM;
  const CUresult result = launch(&kernel, grid, 1, 1, block, 1, 1, 0, stream, nullptr, nullptr);
  require(result == (block > 1024 ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS) && errno == EDOM);
}

void launch_times(CUfunc_st& kernel, unsigned count, unsigned block = 32, CUstream stream = nullptr) {
  for (unsigned round = 0; round < count; ++round) launch_kernel(kernel, 8192, block, stream);
}

void use_device(unsigned device) {
  DRIVER(cuDevicePrimaryCtxRetain)(&context, static_cast<CUdevice>(device));
  DRIVER(cuCtxSetCurrent)(context);
}

CUstream new_stream() {
  CUstream stream = nullptr;
  DRIVER(cuStreamCreate)(&stream, 0);
  return stream;
}

void launch_each_kind(unsigned /*unused*/) {
  entry<decltype(cuLaunchKernel)>("cuLaunchKernel", CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)(
      &spiller, 1, 2, 3, 8, 4, 2, 256, nullptr, nullptr, nullptr);
  DRIVER(cuLaunchCooperativeKernel)(&saxpy, 2, 1, 1, 64, 1, 1, 0, nullptr, nullptr);
  CUlaunchAttribute cluster{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  cluster.value.clusterDim = {2, 1, 1};
  const CUlaunchConfig config{4, 1, 1, 64, 1, 1, 0, nullptr, &cluster, 1};
  DRIVER(cuLaunchKernelEx)(&config, &saxpy, nullptr, nullptr);
}

// The stream has run the same launch directly before, and another stream launches during the capture.
CUgraphExec captured_graph(CUgraph& graph) {
  CUstream stream = new_stream();
  launch_times(spiller, 8, 32, stream);
  DRIVER(cuStreamBeginCapture)(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  launch_times(spiller, 2, 32, stream);
  launch_kernel(tiny, 1, 32, stream);
  launch_kernel(saxpy, 77, 32, new_stream());
  DRIVER(cuStreamEndCapture)(stream, &graph);
  CUgraphExec executable = nullptr;
  DRIVER(cuGraphInstantiateWithFlags)(&executable, graph, 0);
  return executable;
}

void launch_graph(unsigned count) {
  CUgraph graph = nullptr;
  CUgraphExec executable = captured_graph(graph);
  for (unsigned round = 0; round < count; ++round) DRIVER(cuGraphLaunch)(executable, nullptr);
}

void hold_capture(unsigned /*unused*/) {
  CUstream stream = new_stream();
  DRIVER(cuStreamBeginCapture)(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  launch_kernel(saxpy, 77, 32, new_stream());
  fake::settle();
  CUgraph graph = nullptr;
  DRIVER(cuStreamEndCapture)(stream, &graph);
}

// One node runs with grids of 10, 11 and 12, and is then switched off.
void launch_changing_graph(unsigned /*unused*/) {
  CUgraphNode_st node{{&saxpy, 10, 1, 1, 32, 1, 1}};
  CUgraphNode_st other{{&saxpy, 11, 1, 1, 32, 1, 1}};
  CUgraphNode_st conditional{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  CUgraph_st first{{&node, &conditional}};
  CUgraph_st second{{&other, &conditional}};
  CUgraphExec executable = nullptr;
  DRIVER(cuGraphInstantiateWithFlags)(&executable, &first, 0);
  DRIVER(cuGraphLaunch)(executable, nullptr);
  DRIVER(cuGraphExecUpdate)(executable, &second, nullptr);
  DRIVER(cuGraphLaunch)(executable, nullptr);
  other.parameters.gridDimX = 12;
  DRIVER(cuGraphExecKernelNodeSetParams)(executable, &node, &other.parameters);
  DRIVER(cuGraphLaunch)(executable, nullptr);
  DRIVER(cuGraphNodeSetEnabled)(executable, &node, 0);
  DRIVER(cuGraphLaunch)(executable, nullptr);
}

// The driver pairs `second` with `fresh_first`, as each is its sink's first dependency.
void launch_reordered_graph(unsigned /*unused*/) {
  const auto node = [](unsigned grid, std::vector<CUgraphNode> dependencies = {}) {
    return CUgraphNode_st{.parameters = {&saxpy, grid, 1, 1, 32, 1, 1},
                          .dependencies = std::move(dependencies)};
  };
  CUgraphNode_st first = node(1);
  CUgraphNode_st second = node(2);
  CUgraphNode_st sink = node(3, {&second, &first});
  CUgraphNode_st fresh_first = node(11);
  CUgraphNode_st fresh_second = node(12);
  CUgraphNode_st fresh_sink = node(13, {&fresh_first, &fresh_second});
  CUgraph_st graph{{&first, &second, &sink}};
  CUgraph_st fresh{{&fresh_first, &fresh_second, &fresh_sink}};
  CUgraphExec executable = nullptr;
  DRIVER(cuGraphInstantiateWithFlags)(&executable, &graph, 0);
  DRIVER(cuGraphExecUpdate)(executable, &fresh, nullptr);
  DRIVER(cuGraphNodeSetEnabled)(executable, &second, 0);
  DRIVER(cuGraphLaunch)(executable, nullptr);
}

void launch_waiting_pairs(unsigned count) {
  static CUfunc_st server{.name = "server", .waits = true};
  CUstream other = new_stream();
  for (unsigned round = 0; round < count; ++round) {
    launch_times(server, 1);
    launch_times(tiny, 1, 32, other);
  }
}

void launch_waiting_for_host(unsigned count) {
  static CUfunc_st server{.name = "host_server", .waits = true};
  for (unsigned round = 0; round < count; ++round) {
    launch_times(server, 1);
    DRIVER(fakeServeWaiter)();
  }
}

void launch_slow_kernel_and_copy(unsigned milliseconds) {
  static CUfunc_st slow{.name = "slow", .waits = true};
  launch_times(slow, 1);
  const std::jthread gpu([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
    DRIVER(fakeServeWaiter)();
  });
  int result = 0;
  DRIVER(cuMemcpyDtoH)(&result, 0, sizeof result);
}

// Times `work` between two events, and prints a line if the profiler was called in between.
void time_with_events(const std::function<void()>& work) {
  std::array<CUevent, 2> events{};
  for (CUevent& event : events) DRIVER(cuEventCreate)(&event, 0);
  DRIVER(cuEventRecord)(events[0], nullptr);
  const unsigned calls = DRIVER(fakeProfilerCalls)();
  work();
  DRIVER(cuEventRecord)(events[1], nullptr);
  if (DRIVER(fakeProfilerCalls)() != calls) std::puts("a timing was held");
  float milliseconds = 0;
  DRIVER(cuEventElapsedTime)(&milliseconds, events[0], events[1]);
}

// Each candidate is one kernel with no warm-up, or two kernels with one.
void autotune(unsigned kernels) {
  for (unsigned block = 32; block <= 256; block *= 2) {
    const auto candidate = [&] {
      launch_kernel(saxpy, 8192, block);
      if (kernels > 1) launch_kernel(spiller, 8192, block);
    };
    if (kernels > 1) candidate();
    time_with_events([&] {
      for (int round = 0; round < 20; ++round) candidate();
    });
  }
}

void launch_timed_loop(unsigned steps) {
  time_with_events([&] {
    for (unsigned step = 0; step < steps; ++step) {
      launch_times(saxpy, 1);
      launch_times(spiller, 1);
    }
  });
}

// One launch is captured, by the function that FAKE_NAME names.
void capture_by_name(unsigned /*unused*/) {
  CUstream stream = new_stream();
  entry<CUresult(CUstream)>(std::getenv("FAKE_NAME"))(stream);
  launch_kernel(tiny, 5, 32, stream);
  CUgraph graph = nullptr;
  DRIVER(cuStreamEndCapture)(stream, &graph);
}

void launch_by_later_function(unsigned /*unused*/) {
  using Launch = CUresult(int, int, int, int, int, int, int, int, int, int, int, CUresult);
  require(entry<Launch>("cuLaunchLater")(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, CUDA_SUCCESS) == CUDA_SUCCESS);
}

// With a guard page below it, as a task runtime makes one.
void launch_from_fiber(unsigned kib) {
  constexpr size_t kGuardBytes = 1 << 20;
  const size_t bytes = size_t{kib} << 10;
  char* stack =
      static_cast<char*>(mmap(nullptr, kGuardBytes + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) +
      kGuardBytes;
  require(mprotect(stack, bytes, PROT_READ | PROT_WRITE) == 0);
  ucontext_t caller;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = {stack, 0, bytes};
  fiber.uc_link = &caller;
  makecontext(
      &fiber, [] { launch_times(saxpy, 5000); }, 0);
  swapcontext(&caller, &fiber);
}

// The file may be run, but is no program.
void fail_to_exec(unsigned /*unused*/) {
  std::ofstream("not-a-program") << '\0';
  chmod("not-a-program", 0700);
  require(execl("./not-a-program", "x", nullptr) == -1 && errno == ENOEXEC);
}

void vfork_and_wait(unsigned /*unused*/) {
  // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork,bugprone-unsafe-functions): programs do call it
  const pid_t child = vfork();
  if (child == 0) _exit(0);
  require(waitpid(child, nullptr, 0) == child);
}

void launch_from_threads(unsigned count) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (unsigned index = 0; index < count; ++index) {
    threads.emplace_back([index] {
      DRIVER(cuCtxSetCurrent)(context);
      launch_times(saxpy, 250, 32 * (1 + index % 4), new_stream());
    });
  }
  for (std::thread& thread : threads) thread.join();
}

// Another kernel comes to live at the same address.
void launch_reloaded(unsigned count) {
  for (const char* name : {"before", "after"}) {
    reloaded.name = name;
    launch_times(reloaded, count);
    DRIVER(cuModuleUnload)(nullptr);
  }
}

// As the CUDA runtime does it.
void launch_from_library(unsigned count) {
  for (const char* name : {"first", "second"}) {
    CUlibrary library = nullptr;
    CUkernel kernel = nullptr;
    require(DRIVER(cuLibraryLoadData)(&library, "", nullptr, nullptr, 0, nullptr, nullptr, 0) ==
            CUDA_SUCCESS);
    require(DRIVER(cuLibraryGetKernel)(&kernel, library, name) == CUDA_SUCCESS);
    launch_times(*kernel, count);
    DRIVER(cuLibraryUnload)(library);
  }
}

// As torch.profiler does it. Without `subscribes` it does not notice that CUPTI has a client.
void become_profiler(unsigned subscribes) {
  if (subscribes != 0) require(fake::subscribe_to_cupti());
  CUPTI(cuptiActivityRegisterTimestampCallback)([]() -> uint64_t { return 1; });
  CUPTI(cuptiActivityRegisterCallbacks)
  ([](uint8_t** buffer, size_t* size,
      size_t* /*most*/) { *buffer = static_cast<uint8_t*>(std::malloc(*size = 1 << 20)); },
   [](CUcontext, uint32_t, uint8_t* /*buffer*/, size_t, size_t used) { rival_bytes += used; });
  CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void require_profiled(unsigned count) {
  CUPTI(cuptiActivityFlushAll)(0);
  require(rival_bytes >= count * sizeof(CUpti_ActivityKernel9));
}

void fork_and_wait(unsigned /*unused*/) {
  const pid_t child = fork();
  if (child == 0) std::exit(0);
  int status = 1;
  require(waitpid(child, &status, 0) == child && status == 0);
}

// The numbers come back as files of the program's own, into which nothing else may write.
void reuse_descriptors(unsigned /*unused*/) {
  FILE* own = std::fopen("own.txt", "w");
  for (int number = 3; number < 64; ++number) dup2(fileno(own), number);
}

void close_descriptors(unsigned /*unused*/) {
  for (int number = 3; number < 1024; ++number) close(number);
}

// Makes the file at.N, and waits for the test to make go.N.
void meet(unsigned number) {
  std::ofstream("at." + std::to_string(number)).close();
  for (int waits = 0; access(("go." + std::to_string(number)).c_str(), F_OK) != 0; ++waits) {
    require(waits < 12'000);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

void exec_and_launch(unsigned count) {
  const std::string step = "launch=" + std::to_string(count);
  execl("/proc/self/exe", "fake_app", step.c_str(), nullptr);
  require(false);
}

void spawn_and_wait(unsigned count) {
  const pid_t child = fork();
  if (child == 0) exec_and_launch(count);
  int status = 1;
  require(waitpid(child, &status, 0) == child && status == 0);
}

// The program must get the driver's own error from the launches that follow.
void fault(unsigned later_launches) {
  launch_kernel(faulting, 1, 32);
  for (unsigned round = 0; round < later_launches; ++round) {
    require(DRIVER(cuLaunchKernel)(&saxpy, 8192, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr) ==
            CUDA_ERROR_ILLEGAL_ADDRESS);
  }
}

// The threads go on launching through exit, so what they use is never destroyed.
void launch_for_ever(unsigned threads) {
  static auto* const kernel = new CUfunc_st{"endless"};
  static std::atomic<unsigned> running{0};
  for (unsigned index = 0; index < threads; ++index) {
    std::thread([] {
      DRIVER(cuCtxSetCurrent)(context);
      launch_times(*kernel, 100);
      for (++running;; std::this_thread::yield()) launch_times(*kernel, 10);
    }).detach();
  }
  while (running < threads) std::this_thread::yield();
}

// The kernel's name is the text of FAKE_NAME, followed by a number.
void launch_named(unsigned count) {
  static auto* const kernels = new std::map<unsigned, CUfunc_st>;
  const char* name = std::getenv("FAKE_NAME");
  for (unsigned number = 0; number < count; ++number) {
    CUfunc_st& kernel = (*kernels)[number];
    kernel.name = (name == nullptr ? "kernel" : name) + std::to_string(number);
    launch_kernel(kernel, 1, 32);
  }
}

void push_and_pop(unsigned count) {
  for (unsigned number = 0; number < count; ++number) {
    nvtxRangePushA(("step " + std::to_string(number)).c_str());
    nvtxRangePop();
  }
}

void print_peak_memory(unsigned /*unused*/) {
#ifdef FAKE_HAS_SANITIZER
  std::puts("unknown");
#else
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%ld\n", usage.ru_maxrss);
#endif
}

const std::map<std::string, void (*)(unsigned)> kSteps = {
    {"launch", [](unsigned count) { launch_times(saxpy, count); }},
    {"tiny", [](unsigned count) { launch_times(tiny, count); }},
    {"unfinished", [](unsigned count) { launch_times(unfinished, count); }},
    {"nccl", [](unsigned count) { launch_times(communicator, count); }},
    {"reject", [](unsigned count) { launch_times(saxpy, count, 2048); }},
    {"grids",
     [](unsigned count) {
       for (unsigned grid = 1; grid <= count; ++grid) launch_kernel(saxpy, grid, 256);
     }},
    {"launch-64", [](unsigned count) { launch_times(saxpy, count, 64); }},
    {"barriers", [](unsigned count) { saxpy.barriers = static_cast<int>(count); }},
    {"shared", [](unsigned bytes) { saxpy.static_shared_bytes = static_cast<int>(bytes); }},
    {"carve-out",
     [](unsigned percent) {
       saxpy.attributes[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = static_cast<int>(percent);
     }},
    {"function-prefers-l1", [](unsigned) { saxpy.cache = CU_FUNC_CACHE_PREFER_L1; }},
    {"device-prefers-l1",
     [](unsigned) { require(DRIVER(cuCtxSetCacheConfig)(CU_FUNC_CACHE_PREFER_L1) == CUDA_SUCCESS); }},
    {"kinds", launch_each_kind},
    {"deprecated", [](unsigned) { entry<CUresult(CUfunction, int, int)>("cuLaunchGrid")(&saxpy, 1, 1); }},
    {"graph", launch_graph},
    {"spiller-ms", [](unsigned milliseconds) { spiller.duration_ns = uint64_t{milliseconds} * 1'000'000; }},
    {"capture", hold_capture},
    {"changing-graph", launch_changing_graph},
    {"reordered-graph", launch_reordered_graph},
    {"waiting", launch_waiting_pairs},
    {"waiting-for-host", launch_waiting_for_host},
    {"slow-then-copy", launch_slow_kernel_and_copy},
    {"deep-stack",
     [](unsigned count) {
       static CUfunc_st deep{.name = "deep", .local_bytes = 2048};
       launch_times(deep, count);
     }},
    {"stuck",
     [](unsigned) {
       static CUfunc_st stuck{.name = "stuck", .waits = true};
       launch_times(stuck, 1);
     }},
    {"autotune", autotune},
    {"timed-loop", launch_timed_loop},
    {"capture-by-name", capture_by_name},
    {"later-launch", launch_by_later_function},
    {"fiber", launch_from_fiber},
    {"failed-exec", fail_to_exec},
    {"vfork", vfork_and_wait},
    {"quick-exit", [](unsigned status) { std::quick_exit(static_cast<int>(status)); }},
    {"deep-bind", [](unsigned) { require(dlopen("libplugin.so", RTLD_NOW | RTLD_DEEPBIND) != nullptr); }},
    {"threads", launch_from_threads},
    {"reload", launch_reloaded},
    {"library", launch_from_library},
    {"copy",
     [](unsigned bytes) {
       DRIVER(cuMemcpyHtoD)
       (0, nullptr, bytes);
     }},
    {"device", use_device},
    {"context",
     [](unsigned) { entry<CUresult(CUcontext*, unsigned, CUdevice)>("cuCtxCreate")(&context, 0, 0); }},
    {"queries", [](unsigned) { std::printf("%u\n", context->queries.load()); }},
    {"reset",
     [](unsigned device) {
       DRIVER(cuDevicePrimaryCtxReset)
       (static_cast<CUdevice>(device));
     }},
    {"peer",
     [](unsigned) {
       DRIVER(cuCtxEnablePeerAccess)
       (nullptr, 0);
     }},
    {"start",
     [](unsigned) {
       DRIVER(cuProfilerStart)
       ();
     }},
    {"stop",
     [](unsigned) {
       DRIVER(cuProfilerStop)
       ();
     }},
    {"push", [](unsigned number) { nvtxRangePushA(("range " + std::to_string(number)).c_str()); }},
    {"pop", [](unsigned) { nvtxRangePop(); }},
    {"pop-with-payload", [](unsigned) { nvtxRangePopPayload(nullptr, nullptr, 0); }},
    {"begin", [](unsigned) { started_range = nvtxRangeStartW(L"process-wide é"); }},
    {"end", [](unsigned) { std::thread(nvtxRangeEnd, started_range).join(); }},
    {"spans", push_and_pop},
    {"named", launch_named},
    {"fault", fault},
    {"endless", launch_for_ever},
    {"meet", meet},
    {"exec", exec_and_launch},
    {"spawn", spawn_and_wait},
    {"daemon", [](unsigned) { require(daemon(1, 1) == 0); }},
    {"close-descriptors", close_descriptors},
    {"peak-kib", print_peak_memory},
    {"_exit", [](unsigned status) { _exit(static_cast<int>(status)); }},
    {"profiler", become_profiler},
    {"profiled", require_profiled},
    {"finalize",
     [](unsigned) {
       CUPTI(cuptiFinalize)
       ();
     }},
    {"fork", fork_and_wait},
    {"reuse-descriptors", reuse_descriptors},
    {"sleep",
     [](unsigned milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }},
    {"settle", [](unsigned) { fake::settle(); }},
    {"skip", fake::skip_seconds},
    {"signal", [](unsigned number) { std::raise(static_cast<int>(number)); }},
    {"signal-parent", [](unsigned number) { kill(getppid(), static_cast<int>(number)); }},
    {"exit", [](unsigned status) { std::exit(static_cast<int>(status)); }},
};

}  // namespace

int main(int count, char** words) {
  if (DRIVER(cuInit)(0) != CUDA_SUCCESS) return 1;
  use_device(0);
  for (const std::string step : std::vector(words + 1, words + count)) {
    const size_t equals = std::min(step.find('='), step.size());
    const auto known = kSteps.find(step.substr(0, equals));
    require(known != kSteps.end());
    known->second(equals == step.size() ? 0 : std::strtoul(&step[equals + 1], nullptr, 10) & UINT32_MAX);
  }
  std::puts("done");
}
