#include "inject/cupti/pc_sampler.h"

#include <algorithm>
#include <utility>

namespace warpwise::inject::cupti {
namespace {

// Of the GPU's memory. CUPTI's default is 512 MiB.
constexpr size_t kHardwareBufferBytes = size_t{16} << 20;
// Of the host's, for the instructions that CUPTI has decoded. With the default of 1 MiB, stopping now and
// then fails in a program with tens of thousands of them.
constexpr size_t kScratchBufferBytes = size_t{32} << 20;
constexpr size_t kInstructionsAtOnce = 2048;
constexpr size_t kMostReasons = 64;
constexpr int kMostCallsAtOnce = 1024;

wire::Stall stall_named(std::string_view name) {
  constexpr std::pair<std::string_view, wire::Stall> kStalls[] = {
      {"selected", wire::STALL_SELECTED},
      {"not_selected", wire::STALL_NOT_SELECTED},
      {"long_scoreboard", wire::STALL_LONG_SCOREBOARD},
      {"short_scoreboard", wire::STALL_SHORT_SCOREBOARD},
      {"wait", wire::STALL_WAIT},
      {"math_pipe_throttle", wire::STALL_MATH_THROTTLE},
      {"mio_throttle", wire::STALL_MIO_THROTTLE},
      {"lg_throttle", wire::STALL_MEMORY_THROTTLE},
      {"tex_throttle", wire::STALL_MEMORY_THROTTLE},
      {"barrier", wire::STALL_BARRIER},
      {"membar", wire::STALL_MEMORY_FENCE},
      {"drain", wire::STALL_MEMORY_FENCE},
      {"branch_resolving", wire::STALL_BRANCH},
      {"no_instructions", wire::STALL_NO_INSTRUCTION},
      {"imc_miss", wire::STALL_CONSTANT_MISS},
      {"gmma", wire::STALL_WARP_GROUP},
      {"warpgroup_arrive", wire::STALL_WARP_GROUP}};
  const auto* found = std::ranges::find(kStalls, name, &std::pair<std::string_view, wire::Stall>::first);
  return found == std::end(kStalls) ? wire::STALL_OTHER : found->second;
}

// CUPTI writes into this.
struct Buffer {
  CUpti_PCSamplingData data;
  std::array<CUpti_PCSamplingPCData, kInstructionsAtOnce> records;
  std::array<std::array<CUpti_PCSamplingStallReason, kMostReasons>, kInstructionsAtOnce> stalls;

  CUpti_PCSamplingData* emptied() {
    for (size_t index = 0; index < records.size(); ++index)
      records[index] = {.size = sizeof(CUpti_PCSamplingPCData), .stallReason = stalls[index].data()};
    data = {.size = sizeof data, .collectNumPcs = records.size(), .pPcData = records.data()};
    return &data;
  }
};

// To answer this query, CUPTI takes the counters and gives them back. cuptiProfilerGetCounterAvailability is
// twice as fast, but takes them for our context, which a kernel fault in another process would then break.
void check_counters_are_free(const Api& api, uint32_t ordinal) {
  constexpr const char* kStep = "check that the GPU's counters are free";
  CUpti_PmSampling_GetCounterAvailability_Params query{
      CUpti_PmSampling_GetCounterAvailability_Params_STRUCT_SIZE, nullptr, ordinal};
  api.check(api.pm_sampling_get_counter_availability(&query), kStep);  // It gives only the size.
  std::vector<uint8_t> image(query.counterAvailabilityImageSize);
  query.pCounterAvailabilityImage = image.data();
  api.check(api.pm_sampling_get_counter_availability(&query), kStep);
}

}  // namespace

PcSampler::PcSampler(const Api& api, const Target& target, uint32_t period)
    : api_(api), context_(target.context), initialised_(api) {
  if (!target.has_just_had_counters) check_counters_are_free(api, target.ordinal);
  CUpti_PCSamplingEnableParams enable{CUpti_PCSamplingEnableParamsSize, nullptr, context_};
  api_.check(api_.pc_sampling_enable(&enable), "start sampling");
  is_enabled_ = true;
  try {
    choose_reasons();
    configure(period);
    // Without this call CUPTI starts inside the program's next launch, which then takes 70 ms.
    CUpti_PCSamplingStartParams start{CUpti_PCSamplingStartParamsSize, nullptr, context_};
    api_.check(api_.pc_sampling_start(&start), "start sampling");
  } catch (...) {
    disable();
    throw;
  }
}

PcSampler::~PcSampler() { disable(); }

void PcSampler::choose_reasons() {
  size_t count = 0;
  CUpti_PCSamplingGetNumStallReasonsParams how_many{CUpti_PCSamplingGetNumStallReasonsParamsSize, nullptr,
                                                    context_, &count};
  api_.check(api_.pc_sampling_get_num_stall_reasons(&how_many), "count the reasons for stalls");
  std::vector<uint32_t> indices(count);
  std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> texts(count);
  std::vector<char*> names(count);
  std::ranges::transform(texts, names.begin(), [](auto& text) { return text.data(); });
  CUpti_PCSamplingGetStallReasonsParams list{
      CUpti_PCSamplingGetStallReasonsParamsSize, nullptr, context_, count, indices.data(), names.data()};
  api_.check(api_.pc_sampling_get_stall_reasons(&list), "name the reasons for stalls");

  constexpr std::string_view kPrefix = "smsp__pcsamp_warps_issue_stalled_";
  constexpr std::string_view kSuffix = "_not_issued";
  for (size_t index = 0; index < count; ++index) {
    std::string_view name = names[index];
    if (!name.starts_with(kPrefix)) continue;  // It is a total.
    const bool is_not_issued = name.ends_with(kSuffix);
    name.remove_suffix(is_not_issued ? kSuffix.size() : 0);
    reasons_[indices[index]] = {stall_named(name.substr(kPrefix.size())), is_not_issued};
  }
  if (reasons_.empty() || count > kMostReasons)
    throw Unavailable("CUPTI has other reasons for stalls than warpwise knows", wire::Note::CUPTI_UNFIT);
  // The same two serve every turn, since CUPTI may still write into them if it fails to stop.
  static auto* const buffers = new std::array<Buffer, 2>();
  own_ = (*buffers)[0].emptied();
  taken_ = (*buffers)[1].emptied();
}

void PcSampler::configure(uint32_t period) {
  std::vector<uint32_t> indices;
  indices.reserve(reasons_.size());
  for (const auto& [index, reason] : reasons_) indices.push_back(index);
  std::array<CUpti_PCSamplingConfigurationInfo, 7> settings{{
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL,
       .attributeData = {.enableStartStopControlData = {1}}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD,
       .attributeData = {.samplingPeriodData = {period}}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON,
       .attributeData = {.stallReasonData = {indices.size(), indices.data()}}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE,
       .attributeData = {.hardwareBufferSizeData = {kHardwareBufferBytes}}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SCRATCH_BUFFER_SIZE,
       .attributeData = {.scratchBufferSizeData = {kScratchBufferBytes}}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE,
       .attributeData = {.collectionModeData = {CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS}}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER,
       .attributeData = {.samplingDataBufferData = {own_}}},
  }};
  CUpti_PCSamplingConfigurationInfoParams all{CUpti_PCSamplingConfigurationInfoParamsSize, nullptr, context_,
                                              settings.size(), settings.data()};
  api_.check(api_.pc_sampling_set_configuration_attribute(&all), "set sampling up");
  for (const CUpti_PCSamplingConfigurationInfo& setting : settings)
    api_.check(setting.attributeStatus, "set sampling up");
}

void PcSampler::add(const CUpti_PCSamplingData& data, Taken& taken) const {
  taken.all += data.totalSamples;
  taken.dropped += data.droppedSamples;
  taken.unplaced += data.nonUsrKernelsTotalSamples;
  for (const CUpti_PCSamplingPCData& record :
       std::span(data.pPcData, std::min(data.totalNumPcs, data.collectNumPcs))) {
    if (record.functionName == nullptr) continue;
    const size_t first = taken.samples.size();
    for (const CUpti_PCSamplingStallReason& stall : std::span(record.stallReason, record.stallReasonCount)) {
      const auto reason = reasons_.find(stall.pcSamplingStallReasonIndex);
      if (reason == reasons_.end() || stall.samples == 0) continue;
      const std::span own = std::span(taken.samples).subspan(first);
      const auto known = std::ranges::find(own, reason->second.stall, &InstructionSamples::stall);
      InstructionSamples& samples =
          known != own.end()
              ? *known
              : taken.samples.emplace_back(InstructionSamples{record.cubinCrc, record.functionName,
                                                              record.pcOffset, reason->second.stall});
      (reason->second.is_not_issued ? samples.not_issued : samples.count) += stall.samples;
    }
  }
}

PcSampler::Taken PcSampler::take() {
  Taken taken;
  CUpti_PCSamplingData& data = *taken_;
  for (int call = 0; call < kMostCallsAtOnce; ++call) {
    data = {.size = data.size, .collectNumPcs = data.collectNumPcs, .pPcData = data.pPcData};
    CUpti_PCSamplingGetDataParams get{CUpti_PCSamplingGetDataParamsSize, nullptr, context_, &data};
    const CUptiResult result = api_.pc_sampling_get_data(&get);
    taken.has_overflowed = result == CUPTI_ERROR_OUT_OF_MEMORY || data.hardwareBufferFull != 0;
    if (taken.has_overflowed) break;
    api_.check(result, "give its samples");
    add(data, taken);
    if (data.remainingNumPcs == 0 && data.totalNumPcs < data.collectNumPcs) break;
  }
  return taken;
}

CUptiResult PcSampler::disable() {
  CUpti_PCSamplingDisableParams parameters{CUpti_PCSamplingDisableParamsSize, nullptr, context_};
  return std::exchange(is_enabled_, false) && !is_stuck_ ? api_.pc_sampling_disable(&parameters)
                                                         : CUPTI_SUCCESS;
}

PcSampler::Taken PcSampler::stop() {
  CUpti_PCSamplingStopParams parameters{CUpti_PCSamplingStopParamsSize, nullptr, context_};
  const CUptiResult result = api_.pc_sampling_stop(&parameters);
  // Disabling it after such a failure corrupts the heap, so it stays as it is until the process ends.
  is_stuck_ = result != CUPTI_SUCCESS && result != CUPTI_ERROR_OUT_OF_MEMORY;
  Taken taken = take();
  api_.check(disable(), "stop sampling");
  if (taken.has_overflowed || is_stuck_) return taken;
  api_.check(result, "stop sampling");
  add(*own_, taken);
  taken.lacks_instructions = own_->remainingNumPcs > 0;
  return taken;
}

uint64_t PcSampler::checksum(const Api& api, std::string_view cubin) {
  CUpti_GetCubinCrcParams parameters{
      .size = CUpti_GetCubinCrcParamsSize, .cubinSize = cubin.size(), .cubin = cubin.data()};
  return api.get_cubin_crc(&parameters) == CUPTI_SUCCESS ? parameters.cubinCrc : 0;
}

}  // namespace warpwise::inject::cupti
