#include "inject/cupti/metric_set.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace warpwise::inject::cupti {
namespace {

// A chip that cannot read them all at once gives up the last ones. Turing needs a second pass for DRAM, and
// Tegra has no such counter.
enum Metric : uint8_t { kWarps, kBarrier, kIssue, kTensor, kDram, kMetrics };
constexpr const char* kNames[kMetrics] = {
    "sm__warps_active.avg.pct_of_peak_sustained_active",
    "smsp__warps_issue_stalled_barrier.avg.pct_of_peak_sustained_active",
    "sm__inst_executed.avg.pct_of_peak_sustained_elapsed",
    "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed",
    "dram__throughput.avg.pct_of_peak_sustained_elapsed",
};

}  // namespace

MetricSet::MetricSet(const Api& api, const char* chip, CounterSet counter_set) : api_(api) {
  for (size_t count = counter_set == CounterSet::kOccupancy ? kIssue : kMetrics; count > 0; --count) {
    if (configure(chip, count)) return;
    release();
  }
  throw Unavailable(std::string("CUPTI cannot read the occupancy of a ") + chip + " in one pass");
}

bool MetricSet::configure(const char* chip, size_t count) {
  // CUDA 13.2 adds a field, and an older CUPTI does not know the larger size.
  constexpr size_t kHostBytes =
      CUPTI_PROFILER_STRUCT_SIZE(CUpti_Profiler_Host_Initialize_Params, pHostObject);
  CUpti_Profiler_Host_Initialize_Params host{kHostBytes, nullptr, CUPTI_PROFILER_TYPE_RANGE_PROFILER, chip};
  api_.check(api_.profiler_host_initialize(&host), "load its metrics");
  host_ = host.pHostObject;

  names_.assign(kNames, kNames + count);
  CUpti_Profiler_Host_ConfigAddMetrics_Params add{CUpti_Profiler_Host_ConfigAddMetrics_Params_STRUCT_SIZE,
                                                  nullptr, host_, names_.data(), count};
  CUpti_Profiler_Host_GetConfigImageSize_Params size{
      CUpti_Profiler_Host_GetConfigImageSize_Params_STRUCT_SIZE, nullptr, host_};
  if (api_.profiler_host_config_add_metrics(&add) != CUPTI_SUCCESS ||
      api_.profiler_host_get_config_image_size(&size) != CUPTI_SUCCESS) {
    return false;
  }
  image_.resize(size.configImageSize);
  CUpti_Profiler_Host_GetConfigImage_Params image{CUpti_Profiler_Host_GetConfigImage_Params_STRUCT_SIZE,
                                                  nullptr, host_, image_.size(), image_.data()};
  CUpti_Profiler_Host_GetNumOfPasses_Params passes{CUpti_Profiler_Host_GetNumOfPasses_Params_STRUCT_SIZE,
                                                   nullptr, image_.size(), image_.data()};
  return api_.profiler_host_get_config_image(&image) == CUPTI_SUCCESS &&
         api_.profiler_host_get_num_of_passes(&passes) == CUPTI_SUCCESS && passes.numOfPasses == 1;
}

void MetricSet::release() {
  if (host_ == nullptr) return;
  CUpti_Profiler_Host_Deinitialize_Params host{CUpti_Profiler_Host_Deinitialize_Params_STRUCT_SIZE, nullptr,
                                               host_};
  api_.profiler_host_deinitialize(&host);
  host_ = nullptr;
}

std::optional<Measurement> MetricSet::evaluate(const std::vector<uint8_t>& counter_data) {
  std::array<double, kMetrics> percent{};
  percent.fill(NAN);
  CUpti_Profiler_Host_EvaluateToGpuValues_Params evaluate{
      CUpti_Profiler_Host_EvaluateToGpuValues_Params_STRUCT_SIZE,
      nullptr,
      host_,
      counter_data.data(),
      counter_data.size(),
      0,
      names_.data(),
      names_.size(),
      percent.data()};
  api_.check(api_.profiler_host_evaluate_to_gpu_values(&evaluate), "evaluate the counters");

  const auto fraction = [&](Metric metric) {
    return std::isfinite(percent[metric]) ? std::optional(std::clamp(percent[metric] / 100, 0.0, 1.0))
                                          : std::nullopt;
  };
  const double occupancy = fraction(kWarps).value_or(0);
  if (occupancy == 0) return std::nullopt;
  Measurement measurement{.achieved_occupancy = occupancy,
                          .dram_throughput = fraction(kDram),
                          .issue_rate = fraction(kIssue),
                          .tensor_throughput = fraction(kTensor)};
  if (const auto waiting = fraction(kBarrier))
    measurement.barrier_stalls = std::min(*waiting / occupancy, 1.0);
  return measurement;
}

}  // namespace warpwise::inject::cupti
