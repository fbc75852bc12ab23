// The fake CUPTI's samples inside kernels. FAKE_SAMPLES says what each launch gives, as in
// "16 long_scoreboard 30 48 selected 5": offsets, each with a reason and a count.

#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>

#include <cstring>
#include <mutex>
#include <sstream>
#include <thread>
#include <utility>

#include "tests/fake_cuda/fake.h"

namespace {

// The first two count all samples once more, and each of the others has a twin that counts a part of it.
constexpr std::array kReasons = {
    "sample_count", "samples_data_dropped", "barrier", "long_scoreboard", "math_pipe_throttle",
    "selected",     "short_scoreboard",     "wait"};
constexpr uint32_t kTotals = 2;
constexpr uint32_t kTwin = 100;

struct Sampling {
  std::mutex mutex;
  CUcontext context = nullptr;
  CUpti_PCSamplingData* own = nullptr;
  uint32_t period = 0;
  size_t scratch_bytes = 0;
  bool is_started = false;
  bool has_overflowed = false;
  uint64_t unplaced = 0;
  // By cubin, function and offset, and then by reason.
  std::map<std::tuple<uint64_t, char*, uint64_t>, std::map<uint32_t, uint32_t>> samples;
  std::map<std::string, std::string> names;
};

Sampling& sampling() {
  static auto* const only = new Sampling;
  return *only;
}

}  // namespace

void fake::sample(const CUfunc_st& kernel, bool is_replay) {
  Sampling& state = sampling();
  const std::lock_guard lock(state.mutex);
  if (!state.is_started || fake::current_context() != state.context) return;
  state.has_overflowed = fake::is_set("FAKE_SAMPLES_OVERFLOW") && state.period < 18;
  std::istringstream given(fake::is_set("FAKE_SAMPLES") ? std::getenv("FAKE_SAMPLES") : "");
  // The real one knows a kernel once it has seen it launched, but not from a later launch of a graph.
  const bool is_placed = !is_replay || state.names.contains(kernel.name);
  state.unplaced += is_placed ? 0 : 100;
  if (!is_placed) return;
  char* name = state.names.try_emplace(kernel.name, kernel.name).first->second.data();
  uint64_t offset = 0;
  uint32_t count = 0;
  for (std::string reason; given >> offset >> reason >> count;) {
    const auto index = static_cast<uint32_t>(std::ranges::find(kReasons, reason) - kReasons.begin());
    auto& counts = state.samples[{fake::loaded_cubin().size(), name, offset}];
    counts[index] += count;
    if (reason != "selected") counts[index + kTwin] += count;
  }
}

namespace {

void hand_over(Sampling& state, CUpti_PCSamplingData& data) {
  data.totalNumPcs = 0;
  data.nonUsrKernelsTotalSamples = state.unplaced;
  data.totalSamples = std::exchange(state.unplaced, 0);
  for (; !state.samples.empty() && data.totalNumPcs < data.collectNumPcs;
       state.samples.erase(state.samples.begin())) {
    const auto& [place, counts] = *state.samples.begin();
    CUpti_PCSamplingPCData& record = data.pPcData[data.totalNumPcs++];
    record.cubinCrc = std::get<0>(place);
    record.functionName = std::get<1>(place);
    record.pcOffset = std::get<2>(place);
    record.stallReasonCount = 0;
    for (const auto& [index, count] : counts) {
      record.stallReason[record.stallReasonCount++] = {index, count};
      data.totalSamples += index < kTwin ? count : 0;
    }
  }
  data.remainingNumPcs = state.samples.size();
}

CUptiResult outcome_of(const char* function) {
  return fake::fails(function) ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
}

}  // namespace

extern "C" {

CUptiResult cuptiPmSamplingGetCounterAvailability(
    CUpti_PmSampling_GetCounterAvailability_Params* parameters) {
  parameters->counterAvailabilityImageSize = 64;
  // Asking for the size alone does not touch the GPU.
  if (parameters->pCounterAvailabilityImage == nullptr) return outcome_of(__func__);
  return fake::has_rival() || fake::is_hardware_taken() ? CUPTI_ERROR_HARDWARE_BUSY : outcome_of(__func__);
}

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams* parameters) {
  if (fake::is_set("FAKE_COUNTERS_DENIED")) return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
  if (fake::fails(__func__)) return CUPTI_ERROR_UNKNOWN;
  fake::call_profiler();
  fake::take_hardware(fake::HardwareUse::kSamples);
  const std::lock_guard lock(sampling().mutex);
  sampling().context = parameters->ctx;
  sampling().has_overflowed = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams* parameters) {
  *parameters->numStallReasons = 2 * kReasons.size() - kTotals;
  return outcome_of(__func__);
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams* parameters) {
  size_t place = 0;
  const auto add = [&](uint32_t index, const std::string& name) {
    parameters->stallReasonIndex[place] = index;
    std::memcpy(parameters->stallReasons[place++], name.c_str(), name.size() + 1);
  };
  for (uint32_t index = 0; index < kReasons.size(); ++index) {
    const std::string name =
        std::string(index < kTotals ? "smsp__pcsamp_" : "smsp__pcsamp_warps_issue_stalled_") +
        kReasons[index];
    add(index, name);
    if (index >= kTotals) add(index + kTwin, name + "_not_issued");
  }
  return outcome_of(__func__);
}

CUptiResult cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams* parameters) {
  const std::lock_guard lock(sampling().mutex);
  for (size_t index = 0; index < parameters->numAttributes; ++index) {
    const auto& [type, status, value] = parameters->pPCSamplingConfigurationInfo[index];
    if (type == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD)
      sampling().period = value.samplingPeriodData.samplingPeriod;
    if (type == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SCRATCH_BUFFER_SIZE)
      sampling().scratch_bytes = value.scratchBufferSizeData.scratchBufferSize;
    if (type == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER)
      sampling().own = static_cast<CUpti_PCSamplingData*>(value.samplingDataBufferData.samplingDataBuffer);
  }
  return outcome_of(__func__);
}

CUptiResult cuptiPCSamplingStart(CUpti_PCSamplingStartParams* /*parameters*/) {
  if (fake::has_rival())
    fake::crash("starting to sample while another process has the counters corrupts the heap");
  const std::lock_guard lock(sampling().mutex);
  sampling().is_started = sampling().own != nullptr;
  return outcome_of(__func__);
}

CUptiResult cuptiPCSamplingStop(CUpti_PCSamplingStopParams* /*parameters*/) {
  fake::call_profiler();
  // The real one fails only now and then with so little room.
  return sampling().scratch_bytes <= size_t{1} << 20 ? CUPTI_ERROR_INVALID_PARAMETER : outcome_of(__func__);
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams* parameters) {
  // The real one is slow while a graph of short kernels runs.
  if (fake::is_set("FAKE_SLOW_SAMPLES")) std::this_thread::sleep_for(std::chrono::seconds(1));
  Sampling& state = sampling();
  const std::lock_guard lock(state.mutex);
  // Launches wait for a lock that it holds.
  if (fake::is_set("FAKE_SAMPLES_BLOCK")) std::this_thread::sleep_for(std::chrono::milliseconds(200));
  if (state.own == nullptr || parameters->ctx != state.context) return CUPTI_ERROR_INVALID_OPERATION;
  if (state.has_overflowed) return CUPTI_ERROR_OUT_OF_MEMORY;
  if (fake::fails(__func__)) return CUPTI_ERROR_UNKNOWN;
  // The last samples come only when it stops.
  auto last = state.samples.empty() ? decltype(state.samples)::node_type()
                                    : state.samples.extract(state.samples.begin());
  hand_over(state, *static_cast<CUpti_PCSamplingData*>(parameters->pcSamplingData));
  state.samples.insert(std::move(last));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams* /*parameters*/) {
  fake::call_profiler();
  if (fake::fails("cuptiPCSamplingStop")) fake::crash("disabling after a failure to stop corrupts the heap");
  Sampling& state = sampling();
  const std::lock_guard lock(state.mutex);
  if (state.own != nullptr && !state.has_overflowed) hand_over(state, *state.own);
  state.samples.clear();
  state.own = nullptr;
  state.is_started = false;
  fake::give_hardware_back(fake::HardwareUse::kSamples);
  return outcome_of(__func__);
}

// Sizes will do to tell the tests' cubins apart.
CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams* parameters) {
  parameters->cubinCrc = parameters->cubinSize;
  return outcome_of(__func__);
}
}
