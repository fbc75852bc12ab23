// What a program needs of the fake driver to find its GPUs and get a kernel by name.

#include "tests/fake_cuda/fake.h"

extern "C" {

CUresult cuDeviceGetCount(int* count) {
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
