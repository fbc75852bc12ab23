#pragma once

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <stdexcept>
#include <string>

#include "inject/platform/symbols.h"
#include "proto/events.pb.h"

namespace warpwise::inject::cupti {

inline constexpr uint32_t kCupti128 = 26;  // the version of CUDA 12.8's
// The two causes cannot be told apart.
inline constexpr const char* kShutDown =
    "CUPTI was shut down, by the application or after an error of its own";

// The text completes a sentence for the user, such as "achieved occupancy is estimated, because ...".
class Unavailable : public std::runtime_error {
 public:
  explicit Unavailable(const std::string& text, wire::Note::Code cause = wire::Note::OTHER_CAUSE)
      : std::runtime_error(text), code(cause) {}

  wire::Note::Code code;
};

// CUPTI's own functions, behind no hook.
struct Api {
  void* library = nullptr;
  uint32_t version = 0;  // as CUPTI_API_VERSION

  WARPWISE_IMPORT(get_version, cuptiGetVersion);
  WARPWISE_IMPORT(get_result_string, cuptiGetResultString);
  WARPWISE_IMPORT(get_timestamp, cuptiGetTimestamp);
  WARPWISE_IMPORT(subscribe, cuptiSubscribe);
  WARPWISE_IMPORT(unsubscribe, cuptiUnsubscribe);
  WARPWISE_IMPORT(enable_callback, cuptiEnableCallback);
  WARPWISE_IMPORT(get_callback_state, cuptiGetCallbackState);
  WARPWISE_IMPORT(get_callback_name, cuptiGetCallbackName);
  WARPWISE_IMPORT(get_graph_node_id, cuptiGetGraphNodeId);
  WARPWISE_IMPORT(activity_register_callbacks, cuptiActivityRegisterCallbacks);
  WARPWISE_IMPORT(activity_enable, cuptiActivityEnable);
  WARPWISE_IMPORT(activity_disable, cuptiActivityDisable);
  WARPWISE_IMPORT(activity_flush_all, cuptiActivityFlushAll);
  WARPWISE_IMPORT(activity_get_next_record, cuptiActivityGetNextRecord);
  WARPWISE_IMPORT(activity_get_num_dropped_records, cuptiActivityGetNumDroppedRecords);
  WARPWISE_IMPORT(profiler_initialize, cuptiProfilerInitialize);
  WARPWISE_IMPORT(profiler_deinitialize, cuptiProfilerDeInitialize);
  WARPWISE_IMPORT(device_get_chip_name, cuptiDeviceGetChipName);
  WARPWISE_IMPORT(profiler_host_initialize, cuptiProfilerHostInitialize);
  WARPWISE_IMPORT(profiler_host_deinitialize, cuptiProfilerHostDeinitialize);
  WARPWISE_IMPORT(profiler_host_config_add_metrics, cuptiProfilerHostConfigAddMetrics);
  WARPWISE_IMPORT(profiler_host_get_config_image_size, cuptiProfilerHostGetConfigImageSize);
  WARPWISE_IMPORT(profiler_host_get_config_image, cuptiProfilerHostGetConfigImage);
  WARPWISE_IMPORT(profiler_host_get_num_of_passes, cuptiProfilerHostGetNumOfPasses);
  WARPWISE_IMPORT(profiler_host_evaluate_to_gpu_values, cuptiProfilerHostEvaluateToGpuValues);
  WARPWISE_IMPORT(range_profiler_enable, cuptiRangeProfilerEnable);
  WARPWISE_IMPORT(range_profiler_disable, cuptiRangeProfilerDisable);
  WARPWISE_IMPORT(range_profiler_get_counter_data_size, cuptiRangeProfilerGetCounterDataSize);
  WARPWISE_IMPORT(range_profiler_clear_data, cuptiRangeProfilerCounterDataImageInitialize);
  WARPWISE_IMPORT(range_profiler_set_config, cuptiRangeProfilerSetConfig);
  WARPWISE_IMPORT(range_profiler_start, cuptiRangeProfilerStart);
  WARPWISE_IMPORT(range_profiler_push_range, cuptiRangeProfilerPushRange);
  WARPWISE_IMPORT(range_profiler_pop_range, cuptiRangeProfilerPopRange);
  WARPWISE_IMPORT(range_profiler_stop, cuptiRangeProfilerStop);
  WARPWISE_IMPORT(range_profiler_decode_data, cuptiRangeProfilerDecodeData);
  WARPWISE_IMPORT(range_profiler_get_counter_data_info, cuptiRangeProfilerGetCounterDataInfo);
  WARPWISE_IMPORT(pm_sampling_get_counter_availability, cuptiPmSamplingGetCounterAvailability);
  WARPWISE_IMPORT(pc_sampling_enable, cuptiPCSamplingEnable);
  WARPWISE_IMPORT(pc_sampling_start, cuptiPCSamplingStart);
  WARPWISE_IMPORT(pc_sampling_stop, cuptiPCSamplingStop);
  WARPWISE_IMPORT(pc_sampling_disable, cuptiPCSamplingDisable);
  WARPWISE_IMPORT(pc_sampling_get_num_stall_reasons, cuptiPCSamplingGetNumStallReasons);
  WARPWISE_IMPORT(pc_sampling_get_stall_reasons, cuptiPCSamplingGetStallReasons);
  WARPWISE_IMPORT(pc_sampling_set_configuration_attribute, cuptiPCSamplingSetConfigurationAttribute);
  WARPWISE_IMPORT(pc_sampling_get_data, cuptiPCSamplingGetData);
  WARPWISE_IMPORT(get_cubin_crc, cuptiGetCubinCrc);

  // Of its CUDA release.
  [[nodiscard]] int major() const;
  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::string name_of(CUptiResult result) const;
  // Throws Unavailable unless `result` is success.
  void check(CUptiResult result, const char* step) const;
};

// CUPTI loads its two metric libraries by their bare names, which fails where pip has installed it.
void load_metric_libraries(const Api& api);

// Loads `path`, or if that is empty the CUPTI that best fits the process. Throws Unavailable.
Api load_api(const std::string& path, int driver_version);

template <typename Parameters>
const Parameters& parameters_of(const CUpti_CallbackData& data) {
  return *static_cast<const Parameters*>(data.functionParams);
}

inline CUresult result_of(const CUpti_CallbackData& data) {
  return *static_cast<const CUresult*>(data.functionReturnValue);
}

}  // namespace warpwise::inject::cupti
