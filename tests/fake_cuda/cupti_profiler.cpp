// The fake CUPTI's range profiler. A range with one kind of kernel is 42% occupied, and half of it is idle
// time.

#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <cmath>
#include <deque>
#include <set>
#include <thread>
#include <utility>

#include "tests/fake_cuda/fake.h"

namespace {

std::deque<std::vector<std::string>> ranges;  // the names of the kernels in each
bool has_started = false;                     // since it was enabled
// As the real one, a profiler reads only the first metrics that it is told of.
std::vector<std::string> readable;
// A configuration image is one byte, which numbers these. As the real one, a profiler keeps the address of
// the first that it is given. With FAKE_COPIES_IMAGE it keeps the contents.
std::vector<std::vector<std::string>> metrics_of_images;
const uint8_t* image = nullptr;
std::vector<std::string> collected;

CUptiResult outcome(const char* function) {
  return fake::context_outcome(function) != CUDA_SUCCESS ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
}

CUptiResult blocking_outcome(const char* function) {
  fake::call_profiler();
  return outcome(function);
}

// With FAKE_SLOW_PROFILER it takes about as long as the real one.
void take(int milliseconds) {
  if (fake::is_set("FAKE_SLOW_PROFILER"))
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

bool is_of_cuda_12() { return fake::is_set("FAKE_OLD_CUPTI"); }

}  // namespace

extern "C" {

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params*) {
  return fake::is_set("FAKE_COUNTERS_DENIED") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : outcome(__func__);
}

CUptiResult cuptiProfilerDeInitialize(CUpti_Profiler_DeInitialize_Params*) {
  return is_of_cuda_12() ? cuptiFinalize() : outcome(__func__);
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* parameters) {
  parameters->pChipName = "GH100";
  return outcome(__func__);
}

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params*) { return outcome(__func__); }
CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params* parameters) {
  metrics_of_images.emplace_back(parameters->ppMetricNames,
                                 parameters->ppMetricNames + parameters->numMetrics);
  return outcome(__func__);
}
CUptiResult cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params* parameters) {
  parameters->configImageSize = 1;
  return outcome(__func__);
}
CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params* parameters) {
  *parameters->pConfigImage = static_cast<uint8_t>(metrics_of_images.size() - 1);
  return outcome(__func__);
}
CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params*) {
  readable.clear();
  image = nullptr;
  has_started = false;
  const CUptiResult result = outcome(__func__);
  if (result == CUPTI_SUCCESS) fake::take_hardware(fake::HardwareUse::kCounters);
  return result;
}
CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params*) {
  fake::give_hardware_back(fake::HardwareUse::kCounters);
  fake::set_open_range(nullptr);
  return blocking_outcome(__func__);
}
CUptiResult cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params* parameters) {
  if (readable.empty())
    readable.assign(parameters->pMetricNames, parameters->pMetricNames + parameters->numMetrics);
  return outcome(__func__);
}
CUptiResult cuptiRangeProfilerCounterDataImageInitialize(
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params*) {
  return outcome(__func__);
}
CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params* parameters) {
  if (image == nullptr) image = parameters->pConfig;
  return outcome(__func__);
}
CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params*) {
  return blocking_outcome(__func__);
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params* parameters) {
  parameters->numOfPasses = 1;
  return outcome(__func__);
}

CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params*) {
  if (fake::has_rival()) return CUPTI_ERROR_HARDWARE_BUSY;
  if (!has_started || !fake::is_set("FAKE_COPIES_IMAGE")) collected = metrics_of_images.at(*image);
  take(std::exchange(has_started, true) ? 32 : 200);
  // The real profiler takes this much stack.
  std::array<volatile char, size_t{199} << 10> stack;
  for (size_t end = stack.size(); end > 0; end -= 1024) stack[end - 1] = 0;
  ranges.clear();
  return blocking_outcome(__func__);
}

CUptiResult cuptiRangeProfilerPushRange(CUpti_RangeProfiler_PushRange_Params*) {
  take(1);
  fake::set_open_range(&ranges.emplace_back());
  return blocking_outcome(__func__);
}

CUptiResult cuptiRangeProfilerPopRange(CUpti_RangeProfiler_PopRange_Params*) {
  fake::set_open_range(nullptr);
  return blocking_outcome(__func__);
}

CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params* parameters) {
  parameters->isAllPassSubmitted = 1;
  return blocking_outcome(__func__);
}

CUptiResult cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params* parameters) {
  parameters->numTotalRanges = ranges.size();
  return outcome(__func__);
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params* parameters) {
  static int evaluations = 0;
  const std::vector<std::string>& launches = ranges.at(parameters->rangeIndex);
  const size_t kinds = std::set(launches.begin(), launches.end()).size();
  for (size_t index = 0; index < parameters->numMetrics; ++index) {
    const std::string_view name = parameters->ppMetricNames[index];
    double& percent = parameters->pMetricValues[index] = 0;
    if (name.starts_with("sm__warps_active")) percent = 42.0 * static_cast<double>(kinds);
    if (name.starts_with("sm__cycles_active")) percent = 1000;
    if (name.starts_with("sm__cycles_elapsed")) percent = 2000;
    if (name.starts_with("dram__")) percent = 15;
    if (name.starts_with("sm__inst_executed.")) percent = 10;
    if (name.starts_with("gpu__time_duration") && fake::is_set("FAKE_TIMES_MEASUREMENTS"))
      percent = fake::is_set("FAKE_COLD_CACHE") ? 40'000 : 1'000'000;
    if (name.starts_with("sm__inst_executed_pipe_xu")) percent = 12.5;
    if (name.starts_with("dram__") && fake::is_set("FAKE_BUSY_DRAM")) percent = 45;
    if (name.starts_with("dram__") && fake::is_set("FAKE_COLD_CACHE")) percent = evaluations == 0 ? 35 : 5;
    if (std::ranges::count(readable, name) == 0 || std::ranges::count(collected, name) == 0) percent = NAN;
  }
  ++evaluations;
  return outcome(__func__);
}
}
