#include "reporter/model/gpu_time.h"

#include <numeric>

namespace warpwise::reporter {

std::string_view part_name(TimePart part) {
  constexpr ByTimePart<std::string_view> kNames{{"kernel", "copy", "queued", "launch", "copy", "allocation",
                                                 "module_load", "wait", "host_code", "profiler", "unknown"}};
  return kNames[part];
}

uint64_t TimeParts::total_ns() const { return std::accumulate(values.begin(), values.end(), uint64_t{0}); }

TimeParts& TimeParts::operator+=(const TimeParts& other) {
  for (const TimePart part : kTimeParts) (*this)[part] += other[part];
  communication += other.communication;
  return *this;
}

TimePart Operation::idle_part() const {
  switch (kind) {
    case kLaunch:
    case kGraphLaunch:
    case kCapture: return TimePart::kLaunchCall;
    case kWait:
    case kSampledWait: return TimePart::kWait;
    case kHostFunction: return TimePart::kHostCode;
    case kAllocation: return TimePart::kAllocation;
    case kLoad: return TimePart::kModuleLoad;
    default: return TimePart::kCopyCall;
  }
}

std::pair<const LineCost*, uint64_t> GpuTime::line_with_most(TimePart part, Cost LineCost::*scope) const {
  std::pair<const LineCost*, uint64_t> most;
  for (const LineCost& line : costs) {
    const Cost& cost = line.*scope;
    uint64_t time_ns = line.operation.idle_part() == part ? cost.in_call_ns : 0;
    if (part == TimePart::kKernel && line.operation.is_kernel()) time_ns = cost.gpu_ns;
    if (part == TimePart::kCopy) time_ns = cost.exposed_ns;
    if (part == TimePart::kHostCode) time_ns = cost.overhead_ns + cost.stall_ns;
    if (line.site && time_ns > most.second) most = {&line, time_ns};
  }
  return most;
}

Cost& Cost::operator+=(const Cost& other) {
  for (uint64_t Cost::*figure :
       {&Cost::count, &Cost::bytes, &Cost::repeated, &Cost::after_kernels, &Cost::gpu_ns, &Cost::exposed_ns,
        &Cost::in_call_ns, &Cost::queued_ns, &Cost::overhead_ns, &Cost::stall_ns, &Cost::stalls,
        &Cost::after_ns, &Cost::restart_ns})
    this->*figure += other.*figure;
  return *this;
}

}  // namespace warpwise::reporter
