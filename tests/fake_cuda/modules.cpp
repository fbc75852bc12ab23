// What a program needs of the fake driver to find its GPUs and get a kernel by name.

#include "tests/fake_cuda/fake.h"

namespace fake {
namespace {

std::string cubin;

void tell_of_module(CUpti_CallbackId id) {
  CUpti_ModuleResourceData module{1, cubin.size(), cubin.data()};
  const CUpti_ResourceData data{.context = current_context(), .resourceDescriptor = &module};
  if (tool().callback) tool().callback(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

}  // namespace

void load_cubin(const std::string& bytes) {
  cubin = bytes;
  tell_of_module(CUPTI_CBID_RESOURCE_MODULE_LOADED);
}

void unload_cubin() {
  traced(CUPTI_DRIVER_TRACE_CBID_cuModuleUnload, "cuModuleUnload", nullptr, [](uint32_t) {
    tell_of_module(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
    std::ranges::fill(cubin, 0);
    return CUDA_SUCCESS;
  });
}

const std::string& loaded_cubin() { return cubin; }

}  // namespace fake

extern "C" {

CUresult cuDeviceGetCount(int* count) {
  if (!fake::is_initialised) return CUDA_ERROR_NOT_INITIALIZED;
  *count = fake::is_set("FAKE_ONE_GPU") ? 1 : 2;
  return fake::outcome(__func__);
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return fake::outcome(__func__);
}

CUresult cuModuleLoadData(CUmodule* module, const void* /*image*/) {
  *module = nullptr;
  return fake::outcome(__func__);
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule /*module*/, const char* name) {
  static auto* const functions = new std::map<std::string, CUfunc_st>;
  *function = &functions->try_emplace(name, CUfunc_st{name}).first->second;
  return fake::outcome(__func__);
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  *module = function->module;
  return fake::outcome(__func__);
}

CUresult cuModuleGetGlobal(CUdeviceptr* /*address*/, size_t* /*bytes*/, CUmodule /*module*/,
                           const char* name) {
  const bool is_there =
      fake::is_set("FAKE_DEVICE_RUNTIME") && std::string_view(name) == "__CNPRT_VERSION_NUMBER__";
  return is_there ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuStreamSynchronize(CUstream /*stream*/) { return fake::outcome(__func__); }
}
