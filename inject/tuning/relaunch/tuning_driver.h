#pragma once

#include "inject/platform/driver.h"

namespace warpwise::inject {

// The driver's functions that only `tune` and `apply` need.
struct TuningDriver {
  void* library = driver().library;

  WARPWISE_IMPORT(ctx_get_id, cuCtxGetId);
  WARPWISE_IMPORT(func_get_param_info, cuFuncGetParamInfo);
  WARPWISE_IMPORT(func_set_attribute, cuFuncSetAttribute);
  WARPWISE_IMPORT(kernel_get_library, cuKernelGetLibrary);
  WARPWISE_IMPORT(library_get_kernel, cuLibraryGetKernel);
  WARPWISE_IMPORT(module_load_data, cuModuleLoadData);
  WARPWISE_IMPORT(module_unload, cuModuleUnload);
  WARPWISE_IMPORT(module_get_function, cuModuleGetFunction);
  WARPWISE_IMPORT(library_get_managed, cuLibraryGetManaged);
  WARPWISE_IMPORT(launch_kernel_ex, cuLaunchKernelEx);
  WARPWISE_IMPORT(link_create, cuLinkCreate_v2);
  WARPWISE_IMPORT(link_add_data, cuLinkAddData_v2);
  WARPWISE_IMPORT(link_complete, cuLinkComplete);
  WARPWISE_IMPORT(link_destroy, cuLinkDestroy);

  WARPWISE_IMPORT(mem_get_access, cuMemGetAccess);
  WARPWISE_IMPORT(mem_alloc, cuMemAlloc_v2);
  WARPWISE_IMPORT(mem_free, cuMemFree_v2);
  WARPWISE_IMPORT(memcpy_to_device, cuMemcpyHtoDAsync_v2);
  WARPWISE_IMPORT(memcpy_to_host, cuMemcpyDtoHAsync_v2);
  WARPWISE_IMPORT(stream_create, cuStreamCreate);
  WARPWISE_IMPORT(stream_destroy, cuStreamDestroy_v2);
  WARPWISE_IMPORT(stream_synchronize, cuStreamSynchronize);

  WARPWISE_IMPORT(graph_kernel_node_set_params, cuGraphKernelNodeSetParams_v2);
  WARPWISE_IMPORT(graph_kernel_node_set_attribute, cuGraphKernelNodeSetAttribute);
  WARPWISE_IMPORT(graph_exec_kernel_node_set_params, cuGraphExecKernelNodeSetParams_v2);
  WARPWISE_IMPORT(graph_clone, cuGraphClone);
  WARPWISE_IMPORT(graph_destroy, cuGraphDestroy);
  WARPWISE_IMPORT(graph_destroy_node, cuGraphDestroyNode);
  WARPWISE_IMPORT(graph_node_find_in_clone, cuGraphNodeFindInClone);
  WARPWISE_IMPORT(graph_launch, cuGraphLaunch);
};

inline const TuningDriver& tuning_driver() {
  static const TuningDriver table;
  return table;
}

// Owns one of the driver's objects.
template <typename Handle>
class Owned {
 public:
  explicit Owned(const Import<CUresult(Handle)>& destroy) : destroy_(destroy) {}
  ~Owned() {
    if (handle_ != Handle()) destroy_(handle_);
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  // For the one call that makes the object.
  Handle* out() { return &handle_; }
  [[nodiscard]] Handle get() const { return handle_; }

 private:
  const Import<CUresult(Handle)>& destroy_;
  Handle handle_{};
};

}  // namespace warpwise::inject
