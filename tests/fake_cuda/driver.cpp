// The fake driver's devices, contexts and functions: two H100s.

#include <dlfcn.h>

#include <atomic>
#include <cstring>
#include <map>

#include "tests/fake_cuda/fake.h"

namespace fake {
namespace {

thread_local CUcontext current = nullptr;
thread_local CUcontext pushed_over = nullptr;
std::array<CUcontext, 2> primary{};
std::atomic<uint32_t> contexts{0};
std::atomic<uint32_t> correlations{0};

template <typename Value, typename Given>
CUresult give(const char* function, Value* target, Given value) {
  if (fails(function)) return CUDA_ERROR_UNKNOWN;
  *target = static_cast<Value>(value);
  return CUDA_SUCCESS;
}

}  // namespace

Tool& tool() {
  static auto* const attached = new Tool;
  return *attached;
}

bool fails(std::string_view function) {
  static const char* const failing = std::getenv("FAKE_FAILS");
  static const char* const from = std::getenv("FAKE_FAILS_FROM");
  static std::atomic<int> calls{0};
  if (failing == nullptr || function.substr(0, function.find('_')) != failing) return false;
  return ++calls >= (from == nullptr ? 0 : std::atoi(from));
}

CUresult context_outcome(std::string_view function) {
  return current != nullptr && current->sticky_error != CUDA_SUCCESS ? current->sticky_error.load()
                                                                     : outcome(function);
}

CUcontext current_context() { return current; }

CUresult traced(CUpti_CallbackId id, const char* name, const void* parameters,
                const std::function<CUresult(uint32_t)>& work) {
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData data{CUPTI_API_ENTER,
                          name,
                          parameters,
                          &result,
                          nullptr,
                          current,
                          current == nullptr ? 0 : current->uid,
                          nullptr,
                          ++correlations};
  if (tool().callback) tool().callback(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  result = work(data.correlationId);
  data.callbackSite = CUPTI_API_EXIT;
  if (tool().callback) tool().callback(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  return result;
}

}  // namespace fake

using fake::give;

extern "C" {

CUresult cuInit(unsigned /*flags*/) {
  if (fake::is_set("FAKE_NO_DEVICE")) return CUDA_ERROR_NO_DEVICE;
  fake::is_initialised = true;
  if (const char* path = std::getenv("CUDA_INJECTION64_PATH")) {
    void* library = dlopen(path, RTLD_NOW);
    if (library != nullptr) reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
  }
  return CUDA_SUCCESS;
}

// The driver hands out its own functions without going through anyone's dlsym.
CUresult cuGetProcAddress(const char* name, void** function, int /*version*/, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* /*status*/) {
  static const auto look_up =
      reinterpret_cast<void* (*)(void*, const char*)>(dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5"));
  void* self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  *function = nullptr;
  for (const char* suffix :
       {(flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0 ? "_ptsz" : "_v2", "_v2", ""}) {
    if (*function == nullptr) *function = look_up(self, (std::string(name) + suffix).c_str());
  }
  return *function == nullptr ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  return give(__func__, version, fake::is_set("FAKE_OLD_DRIVER") ? 12080 : 13000);
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  switch (error) {
    case CUDA_ERROR_NO_DEVICE: return give(__func__, name, "CUDA_ERROR_NO_DEVICE");
    case CUDA_ERROR_ILLEGAL_ADDRESS: return give(__func__, name, "CUDA_ERROR_ILLEGAL_ADDRESS");
    case CUDA_ERROR_UNKNOWN: return give(__func__, name, "CUDA_ERROR_UNKNOWN");
    default: return give(__func__, name, "CUDA_ERROR_INVALID_VALUE");
  }
}

CUresult cuDeviceGetName(char* name, int size, CUdevice /*device*/) {
  if (fake::fails(__func__)) return CUDA_ERROR_UNKNOWN;
  std::strncpy(name, "NVIDIA H100 80GB HBM3", size);
  return CUDA_SUCCESS;
}

// Tests that run at the same time must not compete for one GPU's counters, so each has a FAKE_MACHINE of its
// own.
CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  const char* machine = std::getenv("FAKE_MACHINE");
  const size_t serial = machine == nullptr ? 0 : std::hash<std::string_view>()(machine);
  std::memcpy(uuid->bytes, &serial, sizeof serial);
  return give(__func__, &uuid->bytes[15], device);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  const std::map<CUdevice_attribute, int> values = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
      {CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, fake::is_set("FAKE_HMM") ? 1 : 0},
      {CU_DEVICE_ATTRIBUTE_MPS_ENABLED, fake::is_set("FAKE_MPS") ? 1 : 0}};
  return values.contains(attribute) ? give(__func__, value, values.at(attribute)) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain, __func__, nullptr, [&](uint32_t) {
    if (fake::primary.at(device) == nullptr)
      fake::primary.at(device) = new CUctx_st{device, ++fake::contexts};
    return give("cuDevicePrimaryCtxRetain", context, fake::primary.at(device));
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  const CUpti_ResourceData data{fake::primary.at(device)};
  if (fake::tool().callback)
    fake::tool().callback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, &data);
  fake::primary.at(device) = nullptr;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice /*device*/) { return fake::outcome(__func__); }

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* /*flags*/, int* active) {
  return give(__func__, active, fake::primary.at(device) != nullptr);
}
CUresult cuCtxGetId(CUcontext context, unsigned long long* id) { return give(__func__, id, context->uid); }
CUresult cuCtxDestroy(CUcontext context) {
  if (fake::current == context) fake::current = nullptr;
  return fake::outcome(__func__);
}
CUresult cuCtxSetCurrent(CUcontext context) { return give(__func__, &fake::current, context); }
// The toolkits differ in which version the plain name means.
CUresult create_context(CUcontext* context, unsigned flags, CUdevice device) asm("cuCtxCreate_v2");
CUresult create_context(CUcontext* context, unsigned /*flags*/, CUdevice device) {
  return give("cuCtxCreate", context, fake::current = new CUctx_st{device, ++fake::contexts});
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  if (fake::current != nullptr) ++fake::current->queries;
  return give(__func__, context, fake::current);
}

CUresult cuCtxGetDevice(CUdevice* device) { return give(__func__, device, fake::current->device); }

CUresult cuCtxPushCurrent(CUcontext context) {
  fake::pushed_over = fake::current;
  return give(__func__, &fake::current, context);
}

CUresult cuCtxPopCurrent(CUcontext* /*context*/) { return give(__func__, &fake::current, fake::pushed_over); }

CUresult cuCtxEnablePeerAccess(CUcontext /*peer*/, unsigned /*flags*/) {
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuCtxEnablePeerAccess, __func__, nullptr,
                      [](uint32_t) { return CUDA_SUCCESS; });
}

CUresult cuModuleUnload(CUmodule /*module*/) {
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuModuleUnload, __func__, nullptr,
                      [](uint32_t) { return CUDA_SUCCESS; });
}

CUresult cuProfilerStart() {
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, __func__, nullptr,
                      [](uint32_t) { return CUDA_SUCCESS; });
}

CUresult cuProfilerStop() {
  return fake::traced(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop, __func__, nullptr,
                      [](uint32_t) { return CUDA_SUCCESS; });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  if (function->is_kernel_handle) return CUDA_ERROR_INVALID_HANDLE;
  return give(__func__, name, function->name.c_str());
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  if (function->is_kernel_handle) return CUDA_ERROR_INVALID_HANDLE;
  if (function->attributes.contains(attribute)) return give(__func__, value, function->attributes[attribute]);
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return give(__func__, value, function->registers);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return give(__func__, value, function->static_shared_bytes);
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return give(__func__, value, function->local_bytes);
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return give(__func__, value, 1024);
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return give(__func__, value, 49152);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return give(__func__, value, -1);
    default: return give(__func__, value, 0);
  }
}
}
