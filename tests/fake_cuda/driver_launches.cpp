// The fake driver's streams, events and launches. Work is done at once, on a clock of each thread's own.

#include <atomic>
#include <cstdio>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "tests/fake_cuda/fake.h"

struct CUevent_st {
  std::atomic<uint64_t> gpu_ns{0};
  std::atomic<bool> follows_waiter{false};
  std::atomic<int> queries_until_done{0};
};

namespace fake {
namespace {

// Two events add this to what they time.
constexpr uint64_t kEventNs = 2000;

thread_local uint64_t gpu_ns = 0;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
std::atomic<int> captures{0};
std::atomic<std::vector<std::string>*> open_range{nullptr};
std::mutex range_mutex;
std::atomic<unsigned> profiler_calls{0};
std::atomic<uint64_t> kernels_run{0};
std::atomic<uint32_t> streams{20};
std::atomic<bool> has_waiter{false};
std::array<std::atomic<int>, 2> hardware_users{};

bool is_first_run(uint64_t node) {
  static auto* const nodes = new std::set<uint64_t>;
  const std::lock_guard lock(range_mutex);
  return nodes->insert(node).second;
}

template <typename Parameters>
CUresult launch(const Parameters& given, CUfunction function, void** arguments, CUstream stream,
                uint32_t correlation) {
  if (const CUresult spoiled = context_outcome(""); spoiled != CUDA_SUCCESS) return spoiled;
  const uint64_t threads = uint64_t{given.blockDimX} * given.blockDimY * given.blockDimZ;
  if (threads == 0 || threads > 1024 || given.gridDimX == 0 || given.sharedMemBytes > 49152)
    return CUDA_ERROR_INVALID_VALUE;
  const CUDA_KERNEL_NODE_PARAMS parameters{
      function_behind(function), given.gridDimX,  given.gridDimY,       given.gridDimZ, given.blockDimX,
      given.blockDimY,           given.blockDimZ, given.sharedMemBytes, arguments};
  if (CUgraph capture = stream_of(stream).capture) {
    announce(capture->nodes.emplace_back(new CUgraphNode_st{parameters}));
  } else {
    run_kernel(parameters, stream, correlation, 0);
  }
  return CUDA_SUCCESS;
}

CUresult launch_plain(CUpti_CallbackId id, const cuLaunchKernel_params& given, CUstream null_stream) {
  return traced(id, "cuLaunchKernel", &given, [&](uint32_t correlation) {
    return launch(given, given.f, given.kernelParams, given.hStream == nullptr ? null_stream : given.hStream,
                  correlation);
  });
}

}  // namespace

CUstream_st& stream_of(CUstream stream) {
  static CUstream_st legacy{7};
  thread_local CUstream_st own{++streams};
  if (stream == CU_STREAM_PER_THREAD) return own;
  return stream == nullptr ? legacy : *stream;
}

uint64_t take_turn(CUstream_st& stream, uint64_t duration_ns) {
  uint64_t busy_ns = stream.busy_until_ns;
  while (true) {
    const uint64_t start_ns = std::max(now_ns(), busy_ns);
    if (stream.busy_until_ns.compare_exchange_weak(busy_ns, start_ns + duration_ns)) return start_ns;
  }
}

void count_captures(int change) { captures += change; }
void set_open_range(std::vector<std::string>* launches) { open_range = launches; }

void wait_for_all_work(const char* who) {
  if (has_waiter) crash((who + std::string(" waited for a kernel that waits for the program")).c_str());
}

void call_profiler() {
  ++profiler_calls;
  forbid_in_capture();
  wait_for_all_work("the profiler");
  if (!is_set("FAKE_LONG_PROFILER_CALLS")) return;
  const uint64_t before = kernels_run;
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  if (kernels_run != before) crash("a kernel was launched during a call of the profiler");
}

void take_hardware(HardwareUse use) {
  if (hardware_users.at(1 - static_cast<size_t>(use)) > 0)
    crash("counters and samples were started together");
  ++hardware_users.at(static_cast<size_t>(use));
}

void give_hardware_back(HardwareUse use) { --hardware_users.at(static_cast<size_t>(use)); }
bool is_hardware_taken() { return hardware_users[0] + hardware_users[1] > 0; }

std::atomic<bool>& has_neighbour() {
  static std::atomic<bool> has_one{is_set("FAKE_NEIGHBOUR")};
  return has_one;
}

std::atomic<bool>& has_rival() {
  static std::atomic<bool> has_one{is_set("FAKE_COUNTERS_BUSY")};
  return has_one;
}

void fault_in_neighbour() {
  if (hardware_users.at(static_cast<size_t>(HardwareUse::kCounters)) > 0)
    crash("another process faulted while this one had the counters");
}

void forbid_in_capture() {
  if (captures == 0 || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  crash("a stream capture was spoiled");
}

void crash(const char* why) {
  std::fprintf(stderr, "fake driver: %s\n", why);
  std::abort();
}

uint64_t run_kernel(const CUDA_KERNEL_NODE_PARAMS& launch, CUstream stream, uint32_t correlation,
                    uint32_t graph, uint64_t node) {
  ++kernels_run;
  bool is_measured = false;
  if (std::vector<std::string>* range = open_range) {
    const std::lock_guard lock(range_mutex);
    is_measured = range->empty();
    range->push_back(launch.func->name);
  }
  has_waiter = launch.func->waits;
  if (tool().sample != nullptr) tool().sample(*launch.func, graph != 0 && !is_first_run(node));
  const uint64_t duration_ns = (launch.func->body ? launch.func->body(launch) : launch.func->duration_ns) *
                               (is_measured ? 2 : 1);  // a measured launch is not typical
  gpu_ns += duration_ns;
  if (launch.func->name == kFaultingKernel) current_context()->sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
  if (!tool().kernel || graph == kWholeGraph) return duration_ns;
  CUpti_ActivityKernel9 record{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
  record.name = launch.func->name.c_str();
  // As the real records: never fewer than 16 registers, and no local memory.
  record.registersPerThread = static_cast<uint16_t>(std::max(launch.func->registers, 16));
  record.staticSharedMemory = launch.func->static_shared_bytes;
  record.dynamicSharedMemory = static_cast<int>(launch.sharedMemBytes);
  record.gridX = static_cast<int>(launch.gridDimX);
  record.gridY = static_cast<int>(launch.gridDimY);
  record.gridZ = static_cast<int>(launch.gridDimZ);
  record.blockX = static_cast<int>(launch.blockDimX);
  record.blockY = static_cast<int>(launch.blockDimY);
  record.blockZ = static_cast<int>(launch.blockDimZ);
  record.deviceId = current_context()->device;
  record.contextId = current_context()->uid;
  record.streamId = stream_of(stream).id;
  record.correlationId = correlation;
  record.graphId = graph;
  record.graphNodeId = node;
  // A duration of 0 stands for a kernel that is still running at exit.
  record.start = duration_ns == 0 ? 0 : take_turn(stream_of(stream), duration_ns);
  record.end = record.start + duration_ns;
  tool().kernel(record);
  if (!is_measured) return duration_ns;
  record.name = "WaitNs";
  record.gridX = record.blockX = 1;
  tool().kernel(record);
  return duration_ns;
}

}  // namespace fake

extern "C" {

void fakeServeWaiter() { fake::has_waiter = false; }
unsigned fakeProfilerCalls() { return fake::profiler_calls; }

CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned x, unsigned y,
                        unsigned z, unsigned shared, CUstream stream, void** parameters, void** /*extra*/) {
  return fake::launch_plain(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                            {f, gx, gy, gz, x, y, z, shared, stream, parameters}, nullptr);
}

CUresult cuLaunchKernel_ptsz(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned x, unsigned y,
                             unsigned z, unsigned shared, CUstream stream, void** parameters,
                             void** /*extra*/) {
  return fake::launch_plain(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
                            {f, gx, gy, gz, x, y, z, shared, stream, parameters}, CU_STREAM_PER_THREAD);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned x,
                                   unsigned y, unsigned z, unsigned shared, CUstream stream,
                                   void** parameters) {
  return fake::launch_plain(CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
                            {f, gx, gy, gz, x, y, z, shared, stream, parameters}, nullptr);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** /*extra*/) {
  if (fake::fails(__func__)) return CUDA_ERROR_UNKNOWN;
  const cuLaunchKernelEx_params given{config, function};
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, __func__, &given, [&](uint32_t correlation) {
    return fake::launch(*config, function, parameters, config->hStream, correlation);
  });
}

CUresult cuLaunchGrid(CUfunction /*function*/, int /*width*/, int /*height*/) { return CUDA_SUCCESS; }

// Stands for one that a later driver brings, and returns its last argument.
CUresult cuLaunchLater(int, int, int, int, int, int, int, int, int, int, int, CUresult last) { return last; }

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  const cuMemcpyDtoH_v2_params given{to, from, bytes};
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2, __func__, &given, [](uint32_t) {
    while (fake::has_waiter) std::this_thread::yield();
    return CUDA_SUCCESS;
  });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  const cuMemcpyHtoD_v2_params given{to, from, bytes};
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2, __func__, &given, [&](uint32_t correlation) {
    const uint64_t start_ns = fake::now_ns();
    if (fake::tool().copy) {
      fake::tool().copy({{.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                          .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
                          .bytes = bytes,
                          .start = start_ns,
                          .end = start_ns + 3000,
                          .contextId = fake::current_context()->uid,
                          .correlationId = correlation},
                         fake::is_set("FAKE_BATCHES_OF_8") ? 8U : 1U});
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuStreamCreate, __func__, nullptr, [&](uint32_t) {
    *stream = new CUstream_st{++fake::streams};
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamGetCtx(CUstream /*stream*/, CUcontext* context) {
  if (fake::fails(__func__)) return CUDA_ERROR_UNKNOWN;
  *context = fake::current_context();
  return CUDA_SUCCESS;
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  if (fake::stream_of(stream).capture != nullptr) fake::forbid_in_capture();
  if (fake::fails(__func__)) return CUDA_ERROR_UNKNOWN;
  *id = fake::stream_of(stream).id;
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  if (const CUresult result = fake::context_outcome(__func__); result != CUDA_SUCCESS) return result;
  *status = fake::stream_of(stream).capture == nullptr ? CU_STREAM_CAPTURE_STATUS_NONE
                                                       : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  if (fake::fails(__func__)) return CUDA_ERROR_UNKNOWN;
  std::swap(*mode, fake::capture_mode);
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  if (fake::fails(__func__)) return CUDA_ERROR_OUT_OF_MEMORY;
  const cuEventCreate_params given{event, flags};
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuEventCreate, __func__, &given, [&](uint32_t) {
    *event = new CUevent_st;
    return CUDA_SUCCESS;
  });
}

CUresult cuEventDestroy(CUevent event) {
  const cuEventDestroy_v2_params given{event};
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuEventDestroy_v2, __func__, &given, [&](uint32_t) {
    delete event;
    return fake::outcome("cuEventDestroy");
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  if (fake::stream_of(stream).capture != nullptr) fake::forbid_in_capture();
  const cuEventRecord_params given{event, stream};
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuEventRecord, __func__, &given, [&](uint32_t) {
    event->gpu_ns = fake::gpu_ns += fake::kEventNs;
    event->follows_waiter = fake::has_waiter.load();
    return fake::context_outcome("cuEventRecord");
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent /*event*/, unsigned /*flags*/) {
  fake::stream_of(stream).has_waited = true;
  return fake::context_outcome(__func__);
}

CUresult cuCtxRecordEvent(CUcontext /*context*/, CUevent event) {
  // No capture mode allows it.
  const CUstreamCaptureMode mode = std::exchange(fake::capture_mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
  fake::forbid_in_capture();
  fake::capture_mode = mode;
  event->follows_waiter = fake::has_waiter.load();
  // Counted in queries, so that the wait is long however the thread is scheduled.
  if (fake::is_set("FAKE_LONG_KERNELS")) event->queries_until_done = 120;
  if (fake::is_set("FAKE_BUSY_HOST")) std::this_thread::sleep_for(std::chrono::milliseconds(8));
  return fake::context_outcome(__func__);
}

CUresult cuEventQuery(CUevent event) {
  fake::forbid_in_capture();
  if (event->follows_waiter && fake::has_waiter) return CUDA_ERROR_NOT_READY;
  if (event->queries_until_done-- > 0) return CUDA_ERROR_NOT_READY;
  return fake::fails(__func__) ? CUDA_ERROR_NOT_READY : fake::context_outcome("");
}

#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  fake::forbid_in_capture();
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuEventElapsedTime, __func__, nullptr, [&](uint32_t) {
    *milliseconds = static_cast<float>(end->gpu_ns - start->gpu_ns) / 1e6F;
    return fake::context_outcome("cuEventElapsedTime");
  });
}
}
