#include "reporter/analysis/host_code.h"

#include "reporter/names/hotspot.h"

namespace warpwise::reporter {
namespace {

using account::SampledHostCode;

constexpr uint64_t kFewestHostSamples = 20;
constexpr uint64_t kFewestSamplesOfHotspot = 5;

SampledHostCode::Weight total_weight(const SampleWeights& weights) {
  SampledHostCode::Weight total;
  for (const auto& [key, weight] : weights) total += weight;
  return total;
}

HostActivity activity_in(wire::HostState state, const SampleWeights& weights, const Process& process) {
  SampledHostCode::Weight in_state;
  std::vector<WeighedPath> paths;
  for (const auto& [key, weight] : weights) {
    if (key.state != state) continue;
    in_state += weight;
    paths.push_back(
        {process.site(state == wire::HOST_GIL ? key.gil_holder : key.site).path, weight.periods_us});
  }
  // Where a loader waits, a compiler runs or a module is imported is the same in every program.
  const bool stays_with_user =
      state == wire::HOST_LOADER || state == wire::HOST_COMPILE || state == wire::HOST_IMPORT;
  return {state, in_state.samples, in_state.periods_us / total_weight(weights).periods_us,
          in_state.samples < kFewestSamplesOfHotspot ? std::nullopt : find_hotspot(paths, stays_with_user),
          std::ranges::any_of(paths, [](const WeighedPath& one) { return one.path != nullptr; })};
}

}  // namespace

std::vector<std::pair<SampledHostCode::Key, uint64_t>> share_out(const SampledHostCode& sampled) {
  std::vector<std::pair<SampledHostCode::Key, uint64_t>> parts;
  const SampledHostCode::Weight total = total_weight(sampled.weights);
  if (total.samples < kFewestHostSamples) return parts;
  long double so_far_us = 0;
  uint64_t given_ns = 0;
  for (const auto& [key, weight] : sampled.weights) {
    so_far_us += weight.periods_us;
    const auto due_ns =
        static_cast<uint64_t>(std::min(so_far_us / total.periods_us, 1.0L) * sampled.covered_ns);
    parts.emplace_back(key, due_ns - std::exchange(given_ns, due_ns));
  }
  parts.back().second += sampled.covered_ns - given_ns;
  return parts;
}

std::optional<HostProfile> host_profile(const SampledHostCode& sampled, uint64_t host_code_ns,
                                        const Process& process) {
  if (sampled.covered_ns == 0) return std::nullopt;
  HostProfile profile{total_weight(sampled.weights).samples, sampled.torn_samples};
  std::map<wire::HostState, uint64_t> by_state;
  for (const auto& [key, time_ns] : share_out(sampled)) by_state[key.state] += time_ns;
  // Files that overlap can cover more than there is.
  if (by_state.empty() || sampled.covered_ns > host_code_ns) return profile;
  by_state[wire::HOST_UNKNOWN] += host_code_ns - sampled.covered_ns;
  for (const auto& [state, time_ns] : by_state) {
    if (time_ns == 0) continue;
    HostActivity activity = activity_in(state, sampled.weights, process);
    activity.share = static_cast<double>(time_ns) / static_cast<double>(host_code_ns);
    // The samples say nothing of the time that they do not cover.
    if (state == wire::HOST_UNKNOWN && activity.hotspot)
      activity.hotspot->share *=
          1 - static_cast<double>(host_code_ns - sampled.covered_ns) / static_cast<double>(time_ns);
    profile.activities.emplace_back(std::move(activity), time_ns);
  }
  std::ranges::stable_sort(profile.activities, std::greater(),
                           [](const auto& entry) { return entry.second; });
  return profile;
}

std::optional<HostActivity> main_activity(const SampleWeights& weights, const Process& process) {
  const SampledHostCode::Weight total = total_weight(weights);
  if (total.samples < kFewestHostSamples) return std::nullopt;
  std::map<wire::HostState, double> by_state;
  for (const auto& [key, weight] : weights) by_state[key.state] += weight.periods_us;
  for (const auto& [state, periods_us] : by_state) {
    if (2 * periods_us > total.periods_us) return activity_in(state, weights, process);
  }
  return std::nullopt;
}

}  // namespace warpwise::reporter
