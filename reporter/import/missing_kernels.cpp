#include "reporter/import/missing_kernels.h"

#include <algorithm>
#include <vector>

namespace warpwise::reporter::import {
namespace {

// In order of time. A launch into a graph that is being captured runs no kernel.
std::vector<Profile::HostEvent*> launches_outside_captures(Profile::Process& process) {
  std::vector<Profile::HostEvent*> calls;
  for (Profile::HostEvent& event : process.host) {
    if (event.kind >= Profile::HostEvent::kLaunch) calls.push_back(&event);
  }
  std::ranges::sort(calls, {}, &Profile::HostEvent::start_ns);
  std::vector<Profile::HostEvent*> launches;
  size_t captures = 0;
  for (Profile::HostEvent* call : calls) {
    if (call->kind == Profile::HostEvent::kBeginCapture) ++captures;
    if (call->kind == Profile::HostEvent::kEndCapture && captures > 0) --captures;
    if (call->kind == Profile::HostEvent::kLaunch && captures == 0 && call->correlation != 0)
      launches.push_back(call);
  }
  return launches;
}

void mark_missing_kernels(Profile::Process& process, MissingKernels& missing) {
  using Start = std::pair<uint32_t, int64_t>;
  std::vector<Start> starts;  // by correlation id
  starts.reserve(process.work.size());
  for (const Profile::Work& work : process.work) starts.emplace_back(work.correlation, work.start_ns);
  std::ranges::sort(starts);

  std::vector<Profile::HostEvent*> unanswered;
  bool has_had_kernel = false;
  for (Profile::HostEvent* launch : launches_outside_captures(process)) {
    const auto kernel = std::ranges::lower_bound(starts, launch->correlation, {}, &Start::first);
    if (kernel == starts.end() || kernel->first != launch->correlation) {
      // A call of the runtime and the driver's call inside it share their id.
      if (unanswered.empty() || unanswered.back()->correlation != launch->correlation)
        unanswered.push_back(launch);
      continue;
    }
    (has_had_kernel ? missing.inside : missing.at_edges) += unanswered.size();
    if (has_had_kernel && !unanswered.empty()) {
      Profile::HostEvent& first = *unanswered.front();
      first.call_kind = wire::CALL_UNRECORDED;
      first.duration_ns = std::max<int64_t>(kernel->second - first.start_ns, 0);
    }
    unanswered.clear();
    has_had_kernel = true;
  }
  missing.at_edges += unanswered.size();
}

}  // namespace

MissingKernels mark_missing_kernels(Profile& profile) {
  MissingKernels missing;
  for (auto& [key, process] : profile.processes) {
    if (profile.may_drop_kernels && !process.work.empty()) mark_missing_kernels(process, missing);
  }
  return missing;
}

}  // namespace warpwise::reporter::import
