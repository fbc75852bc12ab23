#include "inject/cupti/range_profiler.h"

#include <algorithm>
#include <set>
#include <utility>

namespace warpwise::inject::cupti {
namespace {

const char* chip_of(const Api& api, uint32_t ordinal) {
  CUpti_Device_GetChipName_Params chip{CUpti_Device_GetChipName_Params_STRUCT_SIZE, nullptr, ordinal};
  api.check(api.device_get_chip_name(&chip), "name the chip");
  return chip.pChipName;
}

}  // namespace

RangeProfiler::Enabled::Enabled(const Api& api, CUcontext context) : api_(api) {
  CUpti_RangeProfiler_Enable_Params enable{CUpti_RangeProfiler_Enable_Params_STRUCT_SIZE, nullptr, context};
  api_.check(api_.range_profiler_enable(&enable), "get the GPU's counters");
  object = enable.pRangeProfilerObject;
}

RangeProfiler::Enabled::~Enabled() {
  CUpti_RangeProfiler_Disable_Params disable{CUpti_RangeProfiler_Disable_Params_STRUCT_SIZE, nullptr, object};
  api_.range_profiler_disable(&disable);
}

RangeProfiler::RangeProfiler(const Api& api, CUcontext context, uint32_t ordinal)
    : api_(api),
      context_(context),
      initialised_(api),
      sets_(metric_sets(api, chip_of(api, ordinal))),
      // CUPTI 12 has not been seen to allow it.
      changes_set_in_place_(api.major() >= 13) {
  for (const MetricSet& set : sets_) image_.resize(std::max(image_.size(), set.image().size()));
}

void RangeProfiler::warm_up(const Api& api) {
  try {
    if (api.major() < 13) return load_metric_libraries(api);  // its profiler would stay initialised
    const RangeProfiler unused(api, nullptr, 0);
  } catch (const Unavailable&) {
    return;  // the first measurement will say why
  }
}

void RangeProfiler::enable(uint32_t room) {
  enabled_.reset();
  enabled_ = std::make_unique<Enabled>(api_, context_);
  room_ = room;
  has_changed_in_place_ = false;
  std::set<Metric> metrics;
  for (uint32_t set = 0; set < sets(); ++set) {
    if (set == current_set_ || changes_set_in_place_)
      metrics.insert(sets_[set].metrics().begin(), sets_[set].metrics().end());
  }
  std::vector<const char*> names(metrics.size());
  std::ranges::transform(metrics, names.begin(), [](Metric metric) { return metric.data(); });
  CUpti_RangeProfiler_GetCounterDataSize_Params size{
      CUpti_RangeProfiler_GetCounterDataSize_Params_STRUCT_SIZE,
      nullptr,
      enabled_->object,
      names.data(),
      names.size(),
      room,
      room};
  api_.check(api_.range_profiler_get_counter_data_size(&size), "size its counters");
  data_.resize(size.counterDataSize);
}

void RangeProfiler::start(uint32_t counter_set, uint32_t room) {
  MetricSet& metrics = sets_.at(counter_set);
  const bool changes_set = std::exchange(current_set_, counter_set) != counter_set;
  has_changed_in_place_ = has_changed_in_place_ || changes_set;
  if (!enabled_ || (changes_set && !changes_set_in_place_)) enable(room);
  std::ranges::copy(metrics.image(), image_.begin());
  CUpti_RangeProfiler_CounterDataImage_Initialize_Params clear{
      CUpti_RangeProfiler_CounterDataImage_Initialize_Params_STRUCT_SIZE, nullptr, enabled_->object,
      data_.size(), data_.data()};
  api_.check(api_.range_profiler_clear_data(&clear), "clear its counters");

  CUpti_RangeProfiler_SetConfig_Params config{.structSize = CUpti_RangeProfiler_SetConfig_Params_STRUCT_SIZE,
                                              .pRangeProfilerObject = enabled_->object,
                                              .configSize = metrics.image().size(),
                                              .pConfig = image_.data(),
                                              .counterDataImageSize = data_.size(),
                                              .pCounterDataImage = data_.data(),
                                              // With automatic ranges a launch blocks until its kernel ends.
                                              .range = CUPTI_UserRange,
                                              // Nobody replays, so the kernel runs once.
                                              .replayMode = CUPTI_UserReplay,
                                              .maxRangesPerPass = room_,
                                              .numNestingLevels = 1,
                                              .minNestingLevel = 1,
                                              .targetNestingLevel = 1};
  api_.check(api_.range_profiler_set_config(&config), "set its counters up");
  CUpti_RangeProfiler_Start_Params start{CUpti_RangeProfiler_Start_Params_STRUCT_SIZE, nullptr,
                                         enabled_->object};
  api_.check(api_.range_profiler_start(&start), "start the GPU's counters");
  is_started_ = true;
}

void RangeProfiler::open_range() {
  // Ranges of one name would be added up.
  const std::string name = std::to_string(ranges_.size());
  CUpti_RangeProfiler_PushRange_Params push{CUpti_RangeProfiler_PushRange_Params_STRUCT_SIZE, nullptr,
                                            enabled_->object, name.c_str()};
  api_.check(api_.range_profiler_push_range(&push), "start a range");
}

void RangeProfiler::close_range(Contents contents) {
  CUpti_RangeProfiler_PopRange_Params pop{CUpti_RangeProfiler_PopRange_Params_STRUCT_SIZE, nullptr,
                                          enabled_->object};
  api_.check(api_.range_profiler_pop_range(&pop), "end a range");
  ranges_.push_back(contents);
}

std::vector<RangeProfiler::Result> RangeProfiler::stop() {
  is_started_ = false;
  const std::vector<Contents> ranges = std::exchange(ranges_, {});
  CUpti_RangeProfiler_Stop_Params stop{CUpti_RangeProfiler_Stop_Params_STRUCT_SIZE, nullptr,
                                       enabled_->object};
  api_.check(api_.range_profiler_stop(&stop), "stop the GPU's counters");
  CUpti_RangeProfiler_DecodeData_Params decode{CUpti_RangeProfiler_DecodeData_Params_STRUCT_SIZE, nullptr,
                                               enabled_->object};
  api_.check(api_.range_profiler_decode_data(&decode), "read the GPU's counters");
  CUpti_RangeProfiler_GetCounterDataInfo_Params info{
      CUpti_RangeProfiler_GetCounterDataInfo_Params_STRUCT_SIZE, nullptr, data_.data(), data_.size()};
  api_.check(api_.range_profiler_get_counter_data_info(&info), "count its ranges");
  if (stop.isAllPassSubmitted == 0 || decode.numOfRangeDropped != 0 || info.numTotalRanges != ranges.size())
    throw Unavailable("CUPTI lost some of the counters that it had read");

  MetricSet& metrics = sets_[current_set_];
  std::vector<Result> results;
  for (size_t index = 0; index < ranges.size(); ++index) {
    const Contents& contents = ranges[index];
    if (contents.configuration == nullptr) continue;
    const MetricValues values = metrics.evaluate(data_, index);
    results.push_back({contents, measurement_of(values, contents.launches)});
    const auto was_read = [&](Metric metric) { return values.contains(metric); };
    // No document promises that a change in place works.
    if (has_changed_in_place_ && results.back().measurement &&
        !std::ranges::all_of(metrics.metrics(), was_read)) {
      results.back().measurement.reset();
      changes_set_in_place_ = false;
      enabled_.reset();
    }
  }
  return results;
}

}  // namespace warpwise::inject::cupti
