// The fake driver's libraries. Each has one module, in whatever context is current.

#include "tests/fake_cuda/fake.h"

struct CUlib_st {
  CUmodule module = nullptr;
  std::map<std::string, CUkern_st> kernels;
};

extern "C" {

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* /*options*/,
                           void** /*values*/, unsigned /*count*/, CUlibraryOption* /*library_options*/,
                           void** /*library_values*/, unsigned /*library_count*/) {
  *library = new CUlib_st;
  return cuModuleLoadData(&(*library)->module, image);
}

CUresult cuLibraryUnload(CUlibrary library) {
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuLibraryUnload, __func__, nullptr, [&](uint32_t) {
    delete library;
    return CUDA_SUCCESS;
  });
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  *module = library->module;
  return fake::outcome(__func__);
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  if (fake::fails(__func__)) return CUDA_ERROR_NOT_FOUND;
  CUkern_st& made = library->kernels[name];
  made.is_kernel_handle = true;
  made.library = library;
  *kernel = &made;
  return cuModuleGetFunction(&made.function, library->module, name);
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  if (!reinterpret_cast<CUfunction>(kernel)->is_kernel_handle) return CUDA_ERROR_INVALID_HANDLE;
  if (fake::fails(__func__)) return CUDA_ERROR_UNKNOWN;
  *function = kernel->function;
  return CUDA_SUCCESS;
}

CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  *library = kernel->library;
  return fake::outcome(__func__);
}
}
