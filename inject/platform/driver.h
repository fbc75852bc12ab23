#pragma once

#include <cuda.h>

#include <stdexcept>
#include <string>

#include "inject/platform/symbols.h"

namespace warpwise::inject {

// The driver's own functions, behind no hook. The null stream is the legacy one in all of them.
struct Driver {
  void* library = nullptr;

  WARPWISE_IMPORT(driver_get_version, cuDriverGetVersion);
  WARPWISE_IMPORT(get_error_name, cuGetErrorName);
  WARPWISE_IMPORT(device_get_count, cuDeviceGetCount);
  WARPWISE_IMPORT(device_get_name, cuDeviceGetName);
  WARPWISE_IMPORT(device_get_uuid, cuDeviceGetUuid_v2);
  WARPWISE_IMPORT(device_get_attribute, cuDeviceGetAttribute);
  WARPWISE_IMPORT(device_primary_ctx_get_state, cuDevicePrimaryCtxGetState);
  WARPWISE_IMPORT(ctx_get_current, cuCtxGetCurrent);
  WARPWISE_IMPORT(ctx_push_current, cuCtxPushCurrent_v2);
  WARPWISE_IMPORT(ctx_pop_current, cuCtxPopCurrent_v2);
  WARPWISE_IMPORT(ctx_get_dev_resource, cuCtxGetDevResource);
  WARPWISE_IMPORT(ctx_from_green_ctx, cuCtxFromGreenCtx);
  WARPWISE_IMPORT(ctx_record_event, cuCtxRecordEvent);
  WARPWISE_IMPORT(kernel_get_function, cuKernelGetFunction);
  WARPWISE_IMPORT(func_get_module, cuFuncGetModule);
  WARPWISE_IMPORT(module_get_global, cuModuleGetGlobal_v2);
  WARPWISE_IMPORT(graph_exec_get_flags, cuGraphExecGetFlags);
  WARPWISE_IMPORT(graph_instantiate_with_flags, cuGraphInstantiateWithFlags);
  WARPWISE_IMPORT(graph_exec_destroy, cuGraphExecDestroy);
  WARPWISE_IMPORT(func_get_name, cuFuncGetName);
  WARPWISE_IMPORT(func_get_attribute, cuFuncGetAttribute);
  WARPWISE_IMPORT(occupancy_max_active_blocks_per_multiprocessor,
                  cuOccupancyMaxActiveBlocksPerMultiprocessor);
  WARPWISE_IMPORT(mem_get_info, cuMemGetInfo_v2);
  WARPWISE_IMPORT(device_get_default_mem_pool, cuDeviceGetDefaultMemPool);
  WARPWISE_IMPORT(mem_pool_get_attribute, cuMemPoolGetAttribute);
  WARPWISE_IMPORT(device_get_graph_mem_attribute, cuDeviceGetGraphMemAttribute);
  WARPWISE_IMPORT(pointer_get_attribute, cuPointerGetAttribute);
  WARPWISE_IMPORT(stream_is_capturing, cuStreamIsCapturing);
  WARPWISE_IMPORT(stream_get_id, cuStreamGetId);
  WARPWISE_IMPORT(stream_wait_event, cuStreamWaitEvent);
  WARPWISE_IMPORT(thread_exchange_stream_capture_mode, cuThreadExchangeStreamCaptureMode);
  WARPWISE_IMPORT(event_create, cuEventCreate);
  WARPWISE_IMPORT(event_record, cuEventRecord);
  WARPWISE_IMPORT(event_query, cuEventQuery);
  WARPWISE_IMPORT(event_destroy, cuEventDestroy_v2);
  WARPWISE_IMPORT(graph_get_nodes, cuGraphGetNodes);
  WARPWISE_IMPORT(graph_node_get_type, cuGraphNodeGetType);
  WARPWISE_IMPORT(graph_kernel_node_get_params, cuGraphKernelNodeGetParams_v2);
  WARPWISE_IMPORT(graph_kernel_node_get_attribute, cuGraphKernelNodeGetAttribute);
  WARPWISE_IMPORT(graph_child_graph_node_get_graph, cuGraphChildGraphNodeGetGraph);
  WARPWISE_IMPORT(graph_memcpy_node_get_params, cuGraphMemcpyNodeGetParams);
  WARPWISE_IMPORT(graph_memset_node_get_params, cuGraphMemsetNodeGetParams);
  WARPWISE_IMPORT(graph_mem_alloc_node_get_params, cuGraphMemAllocNodeGetParams);
  // The first version, which fails if an edge is more than a plain dependency.
  Import<CUresult(CUgraph, CUgraphNode*, CUgraphNode*, size_t*)> graph_get_edges{library, "cuGraphGetEdges"};
  // The second version, which also takes other edges.
  Import<CUresult(CUgraphNode, CUgraphNode*, CUgraphEdgeData*, size_t*)> graph_node_get_dependencies{
      library, "cuGraphNodeGetDependencies_v2"};
  // These are the first versions, which every driver has. The toolkits differ in which one the name means.
  Import<CUresult(CUdevice*)> ctx_get_device{library, "cuCtxGetDevice"};
  Import<CUresult(CUstream, CUcontext*)> stream_get_ctx{library, "cuStreamGetCtx"};
  Import<CUresult(float*, CUevent, CUevent)> event_elapsed_time{library, "cuEventElapsedTime"};
};

// Only for a process that has loaded the driver.
const Driver& driver();

std::string error_name(CUresult result);
// 13000 for CUDA 13.0.
int driver_version();

class DriverError : public std::runtime_error {
 public:
  explicit DriverError(CUresult result) : std::runtime_error(error_name(result)) {}
};

inline void check(CUresult result) {
  if (result != CUDA_SUCCESS) throw DriverError(result);
}

// Null if there is none.
CUcontext current_context();
// It errs towards true.
bool is_capturing(CUstream stream);
// Waits for all of a context's work, but not for ever, since a kernel may be waiting for this thread. The
// result is CUDA_ERROR_NOT_READY if the time ran out, or a stream is being captured. If the GPU was busy,
// `busy_ns` is set to how long it was seen to be. On a busy host the wait itself can take far longer.
CUresult wait_until_idle(CUcontext context, uint64_t limit_ns, uint64_t* busy_ns = nullptr);
// Waits in the same way for the work of one stream, which must not be being captured.
CUresult wait_for_stream(CUcontext context, CUstream stream, uint64_t limit_ns);

// Makes a context current for a scope.
class CurrentContext {
 public:
  explicit CurrentContext(CUcontext context);
  ~CurrentContext();
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;

 private:
  bool pushed_;
};

// For a scope, lets this thread ask about events without spoiling a stream capture on any thread.
class RelaxedCapture {
 public:
  RelaxedCapture() : exchanged_(driver().thread_exchange_stream_capture_mode(&mode_) == CUDA_SUCCESS) {}
  ~RelaxedCapture() {
    if (exchanged_) driver().thread_exchange_stream_capture_mode(&mode_);
  }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

  // If not, nothing may be asked.
  [[nodiscard]] bool holds() const { return exchanged_; }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool exchanged_;
};

}  // namespace warpwise::inject
