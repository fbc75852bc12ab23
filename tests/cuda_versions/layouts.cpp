// Prints every offset, size and number that the library takes from CUDA's headers and uses with whichever
// CUPTI and driver it meets. scripts/check-cuda-12 compiles this against several releases and compares.

#include <cupti.h>

#include <cstddef>
#include <cstdio>

#if __has_include(<cupti_range_profiler.h>)
#define HAS_RANGE_PROFILER
#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#endif

namespace {

// What this release's CUPTI writes. The library reads it as the version that CUDA 12.0 had.
#if CUPTI_API_VERSION >= 130100
using Kernel = CUpti_ActivityKernel11;
#elif CUPTI_API_VERSION >= 130000
using Kernel = CUpti_ActivityKernel10;
#else
using Kernel = CUpti_ActivityKernel9;
#endif
#if CUPTI_API_VERSION >= 26
using Memcpy = CUpti_ActivityMemcpy6;
static_assert(offsetof(Memcpy, copyCount) == sizeof(CUpti_ActivityMemcpy5) && sizeof(Memcpy::copyCount) == 8);
#else
using Memcpy = CUpti_ActivityMemcpy5;
#endif

template <typename... Names>
void each(Names... /*printed*/) {}

#define NUMBER(name) std::printf("%s %zu\n", #name, static_cast<size_t>(name))
#define FIELD(name) std::printf("%s.%s %zu+%zu\n", type, #name, offsetof(Read, name), sizeof(Read::name))
#define RECORD_FIELD(name)                                           \
  [&] {                                                              \
    static_assert(offsetof(Read, name) == offsetof(Written, name) && \
                  sizeof(Read::name) == sizeof(Written::name));      \
    return FIELD(name);                                              \
  }()

template <typename Read, typename Written>
void print_timed(const char* type) {
  each(RECORD_FIELD(kind), RECORD_FIELD(start), RECORD_FIELD(end), RECORD_FIELD(deviceId),
       RECORD_FIELD(contextId), RECORD_FIELD(streamId), RECORD_FIELD(correlationId));
}

template <typename Read, typename Written>
void print_transfer(const char* type) {
  print_timed<Read, Written>(type);
  RECORD_FIELD(bytes);
}

template <typename Read, typename Written>
void print_copy(const char* type) {
  print_transfer<Read, Written>(type);
  each(RECORD_FIELD(copyKind), RECORD_FIELD(srcKind), RECORD_FIELD(dstKind));
}

template <typename Read, typename Written>
void print_kernel(const char* type) {
  print_timed<Read, Written>(type);
  each(RECORD_FIELD(name), RECORD_FIELD(cacheConfig), RECORD_FIELD(registersPerThread), RECORD_FIELD(gridX),
       RECORD_FIELD(gridY), RECORD_FIELD(gridZ), RECORD_FIELD(blockX), RECORD_FIELD(blockY),
       RECORD_FIELD(blockZ), RECORD_FIELD(clusterX), RECORD_FIELD(clusterY), RECORD_FIELD(clusterZ),
       RECORD_FIELD(staticSharedMemory), RECORD_FIELD(dynamicSharedMemory), RECORD_FIELD(launchType),
       RECORD_FIELD(graphId), RECORD_FIELD(graphNodeId));
}

template <typename Read>
void print_launch(const char* type) {
  each(FIELD(gridDimX), FIELD(gridDimY), FIELD(gridDimZ), FIELD(blockDimX), FIELD(blockDimY),
       FIELD(blockDimZ), FIELD(sharedMemBytes));
}

#define FIELDS_OF(Type, ...)  \
  [] {                        \
    using Read = Type;        \
    const char* type = #Type; \
    each(__VA_ARGS__);        \
  }()

// NOLINTBEGIN(bugprone-sizeof-expression): some fields are pointers
void print_callbacks() {
  FIELDS_OF(CUpti_CallbackData, FIELD(callbackSite), FIELD(functionName), FIELD(functionParams),
            FIELD(functionReturnValue), FIELD(context), FIELD(contextUid), FIELD(correlationId));
  FIELDS_OF(CUpti_ResourceData, FIELD(context));
  print_launch<cuLaunchKernel_params>("cuLaunchKernel_params");
  print_launch<cuLaunchCooperativeKernel_params>("cuLaunchCooperativeKernel_params");
  print_launch<CUlaunchConfig>("CUlaunchConfig");
  print_launch<CUDA_KERNEL_NODE_PARAMS>("CUDA_KERNEL_NODE_PARAMS");
  FIELDS_OF(cuLaunchKernel_params, FIELD(f), FIELD(hStream));
  FIELDS_OF(cuLaunchCooperativeKernel_params, FIELD(f), FIELD(hStream));
  FIELDS_OF(cuLaunchKernelEx_params, FIELD(config), FIELD(f));
  FIELDS_OF(CUlaunchConfig, FIELD(hStream), FIELD(attrs), FIELD(numAttrs));
  FIELDS_OF(CUlaunchAttribute, FIELD(id), FIELD(value));
  FIELDS_OF(CUDA_KERNEL_NODE_PARAMS, FIELD(func), FIELD(kern), FIELD(ctx));
  FIELDS_OF(cuGraphLaunch_params, FIELD(hGraph), FIELD(hStream));
  FIELDS_OF(cuGraphInstantiateWithFlags_params, FIELD(phGraphExec), FIELD(hGraph));
  FIELDS_OF(CUpti_ResourceData, FIELD(resourceDescriptor));
  FIELDS_OF(CUpti_GraphData, FIELD(node), FIELD(originalNode));
  each(NUMBER(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED), NUMBER(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED));
  FIELDS_OF(CUpti_ModuleResourceData, FIELD(cubinSize), FIELD(pCubin));
  FIELDS_OF(cuEventCreate_params, FIELD(phEvent), FIELD(Flags));
  FIELDS_OF(cuEventRecord_params, FIELD(hEvent));
  FIELDS_OF(cuEventDestroy_v2_params, FIELD(hEvent));
#if CUDA_VERSION >= 12040
  FIELDS_OF(CUdevResource, FIELD(sm.smCount));
  NUMBER(sizeof(CUdevResource));
#endif
}

// The driver's callbacks are found by name, so their ids need not agree.
void print_numbers() {
  each(NUMBER(CUPTI_CB_DOMAIN_DRIVER_API), NUMBER(CUPTI_CB_DOMAIN_RUNTIME_API),
       NUMBER(CUPTI_CB_DOMAIN_RESOURCE), NUMBER(CUPTI_CBID_RESOURCE_MODULE_LOADED),
       NUMBER(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING), NUMBER(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL),
       NUMBER(CUPTI_ACTIVITY_KIND_MEMCPY), NUMBER(CUPTI_ACTIVITY_KIND_MEMCPY2),
       NUMBER(CUPTI_ACTIVITY_KIND_MEMSET), NUMBER(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED),
       NUMBER(CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_SINGLE_DEVICE),
       NUMBER(CUPTI_ACTIVITY_MEMORY_KIND_PINNED), NUMBER(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD),
       NUMBER(CUPTI_ACTIVITY_MEMCPY_KIND_HTOA), NUMBER(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH),
       NUMBER(CUPTI_ACTIVITY_MEMCPY_KIND_ATOH), NUMBER(CUPTI_ACTIVITY_MEMCPY_KIND_DTOD),
       NUMBER(CUPTI_ACTIVITY_MEMCPY_KIND_DTOA), NUMBER(CUPTI_ACTIVITY_MEMCPY_KIND_ATOD),
       NUMBER(CUPTI_ACTIVITY_MEMCPY_KIND_ATOA), NUMBER(CUPTI_ACTIVITY_MEMCPY_KIND_PTOP),
       NUMBER(CUPTI_ERROR_MAX_LIMIT_REACHED), NUMBER(CUPTI_ERROR_HARDWARE_BUSY),
       NUMBER(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES), NUMBER(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED));
}

// CUPTI tells the versions of these structures apart by their sizes.
void print_range_profiler() {
#ifdef HAS_RANGE_PROFILER
#define SIZE(name) std::printf("%s %zu\n", #name, CUpti_##name##_Params_STRUCT_SIZE)
  FIELDS_OF(CUpti_Profiler_Host_Initialize_Params, FIELD(profilerType), FIELD(pChipName), FIELD(pHostObject));
  each(SIZE(Profiler_Initialize), SIZE(Profiler_DeInitialize), SIZE(Device_GetChipName),
       SIZE(Profiler_Host_Deinitialize), SIZE(Profiler_Host_ConfigAddMetrics),
       SIZE(Profiler_Host_GetConfigImageSize), SIZE(Profiler_Host_GetConfigImage),
       SIZE(Profiler_Host_GetNumOfPasses), SIZE(Profiler_Host_EvaluateToGpuValues),
       SIZE(RangeProfiler_Enable), SIZE(RangeProfiler_Disable), SIZE(RangeProfiler_GetCounterDataSize),
       SIZE(RangeProfiler_CounterDataImage_Initialize), SIZE(RangeProfiler_SetConfig),
       SIZE(RangeProfiler_Start), SIZE(RangeProfiler_Stop), SIZE(RangeProfiler_PushRange),
       SIZE(RangeProfiler_PopRange), SIZE(RangeProfiler_DecodeData), SIZE(RangeProfiler_GetCounterDataInfo),
       SIZE(PmSampling_GetCounterAvailability), NUMBER(CUPTI_PROFILER_TYPE_RANGE_PROFILER),
       NUMBER(CUPTI_AutoRange), NUMBER(CUPTI_UserReplay));
  FIELDS_OF(CUpti_PCSamplingPCData, FIELD(cubinCrc), FIELD(pcOffset), FIELD(functionName),
            FIELD(stallReasonCount), FIELD(stallReason));
  FIELDS_OF(CUpti_PCSamplingData, FIELD(collectNumPcs), FIELD(totalSamples), FIELD(droppedSamples),
            FIELD(totalNumPcs), FIELD(remainingNumPcs), FIELD(pPcData), FIELD(nonUsrKernelsTotalSamples),
            FIELD(hardwareBufferFull));
  each(NUMBER(sizeof(CUpti_PCSamplingPCData)), NUMBER(sizeof(CUpti_PCSamplingConfigurationInfo)));
#endif
}
// NOLINTEND(bugprone-sizeof-expression)

}  // namespace

int main() {
  print_kernel<CUpti_ActivityKernel9, Kernel>("kernel");
  print_copy<CUpti_ActivityMemcpy5, Memcpy>("copy");
  print_transfer<CUpti_ActivityMemcpyPtoP4, CUpti_ActivityMemcpyPtoP4>("peer_copy");
  print_transfer<CUpti_ActivityMemset4, CUpti_ActivityMemset4>("memset");
  print_callbacks();
  print_numbers();
  print_range_profiler();
}
