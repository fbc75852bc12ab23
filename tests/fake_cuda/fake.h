#pragma once

#include <cuda.h>
#include <cupti.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

// GCC and clang each have their own way to say this.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define FAKE_HAS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define FAKE_HAS_SANITIZER
#endif
#endif

// The handles are plain structures, which a test program makes for itself.
struct CUfunc_st {
  std::string name;
  int registers = 8;
  int static_shared_bytes = 0;
  int local_bytes = 0;
  uint64_t duration_ns = 50'000;
  // If it is set, it does the kernel's work and gives its duration.
  std::function<uint64_t(const CUDA_KERNEL_NODE_PARAMS&)> body;
  std::map<CUfunction_attribute, int> attributes;  // those that are not as usual
  CUmodule module = nullptr;
  int barriers = 1;
  CUfunc_cache cache = CU_FUNC_CACHE_PREFER_NONE;
  bool waits = false;             // until the next launch, or until fakeServeWaiter
  bool is_kernel_handle = false;  // it is a CUkern_st
};

// What the CUDA runtime launches since CUDA 12. It belongs to no context, and the driver takes it wherever it
// launches a function, but in no query about one.
struct CUkern_st : CUfunc_st {
  CUfunction function = nullptr;
  CUlibrary library = nullptr;
};

struct CUctx_st {
  CUdevice device = 0;
  uint32_t uid = 0;
  CUfunc_cache cache = CU_FUNC_CACHE_PREFER_NONE;
  std::atomic<CUresult> sticky_error{CUDA_SUCCESS};
  std::atomic<unsigned> queries{0};  // by cuCtxGetCurrent
};

struct CUgraphNode_st {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_KERNEL;
  std::vector<CUgraphNode> dependencies;
  bool is_destroyed = false;
  uint64_t id = 0;  // CUPTI's. Each copy of a node has another.
};

namespace fake {

// An executable graph shares this with the one that is made after it for tracing whole.
struct LaunchOrder {
  CUgraphExec last_executable = nullptr;
  CUstream last_stream = nullptr;
};

}  // namespace fake

struct CUgraph_st {
  std::vector<CUgraphNode> nodes;
  std::shared_ptr<fake::LaunchOrder> order;  // of its latest executable
};

struct CUstream_st {
  uint32_t id = 0;
  CUgraph capture = nullptr;
  std::atomic<bool> has_waited{false};  // for an event, since its last graph
  std::atomic<uint64_t> busy_until_ns{0};
};

namespace fake {

inline CUfunction function_behind(CUfunction handle) {
  return handle->is_kernel_handle ? static_cast<CUkernel>(handle)->function : handle;
}

// As CUPTI writes it from CUDA 12.8.
struct Copy {
  CUpti_ActivityMemcpy5 record;
  uint64_t count = 1;
};

// A stream's kernels run one after another. Returns when one that is launched now starts.
uint64_t take_turn(CUstream_st& stream, uint64_t duration_ns);

// What the driver tells CUPTI.
struct Tool {
  std::function<void(CUpti_CallbackDomain, CUpti_CallbackId, const void*)> callback;
  std::function<void(const CUpti_ActivityKernel9&)> kernel;
  std::function<void(const Copy&)> copy;
  std::function<void(const CUpti_ActivityGraphTrace2&)> graph;
  std::function<bool()> traces_whole_graphs;
  void (*sample)(const CUfunc_st&, bool) = nullptr;
};
Tool& tool();
// The fake CUPTI's, but for the one that is too old to sample.
[[gnu::weak]] void sample(const CUfunc_st& kernel, bool is_replay);

inline uint64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

inline std::atomic<bool> is_initialised{false};

inline bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

// FAKE_FAILS names the one function that fails, without its version, from its call number FAKE_FAILS_FROM on.
bool fails(std::string_view function);
inline CUresult outcome(std::string_view function) {
  return fails(function) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

// A kernel of this name spoils its context, as one that goes out of bounds does.
inline constexpr const char* kFaultingKernel = "faulting";
// What a call on the current context returns, if all else is well.
CUresult context_outcome(std::string_view function);

// Runs `work`, which is given the correlation id, between CUPTI's two callbacks.
CUresult traced(CUpti_CallbackId id, const char* name, const void* parameters,
                const std::function<CUresult(uint32_t)>& work);
// Ends the process, as the real driver would sooner or later.
[[noreturn]] void crash(const char* why);
// Returns the kernel's duration, and gives no record if `graph` is kWholeGraph.
inline constexpr uint32_t kWholeGraph = UINT32_MAX;
uint64_t run_kernel(const CUDA_KERNEL_NODE_PARAMS& launch, CUstream stream, uint32_t correlation,
                    uint32_t graph, uint64_t node = 0);
// Gives the node its id, and tells CUPTI that it has been created, or copied from `original`.
void announce(CUgraphNode node, CUgraphNode original = nullptr);
// Of every kernel that is given arguments.
std::vector<size_t>& parameter_sizes();
CUstream_st& stream_of(CUstream stream);
CUcontext current_context();

// A call that waits or asks about work spoils a capture, unless its thread has relaxed that rule.
void forbid_in_capture();
void count_captures(int change);

// While this is set, a range is open, and each launch adds its name to it.
void set_open_range(std::vector<std::string>* launches);
// As the real driver does before it loads a module. It ends the process if that would never return.
void wait_for_all_work(const char* who);
// Each call of the real profiler waits for all work, and blocks every launch meanwhile. With
// FAKE_LONG_PROFILER_CALLS each takes 10 ms, and such a launch ends the process.
void call_profiler();
// It ends the process if the other use has the hardware, since the real one would hang.
enum class HardwareUse : uint8_t { kCounters, kSamples };
void take_hardware(HardwareUse use);
void give_hardware_back(HardwareUse use);
bool is_hardware_taken();
// Whether another process has a context on the GPU.
std::atomic<bool>& has_neighbour();
// A kernel of that process faults, which this one does not survive if it has the counters.
void fault_in_neighbour();
// Whether another tool, such as DCGM, has the GPU's counters.
std::atomic<bool>& has_rival();

// As nvidia-smi shows it.
size_t bytes_of_process();
void load_code(size_t bytes);

// These tell CUPTI of the one module whose machine code it sees.
void load_cubin(const std::string& bytes);
void unload_cubin();
[[gnu::weak]] const std::string& loaded_cubin();

}  // namespace fake

// For test programs, which look them up.
extern "C" void fakeServeWaiter();
extern "C" unsigned fakeProfilerCalls();
