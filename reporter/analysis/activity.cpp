#include "reporter/analysis/activity.h"

#include <algorithm>

namespace warpwise::reporter {

std::vector<Activity> summarise_activity(const Recording& recording) {
  std::map<size_t, std::vector<const Recording::Process*>> by_run;
  for (const auto& [key, process] : recording.processes) by_run[process.run].push_back(&process);
  std::vector<Activity> activities;
  for (auto& [run, processes] : by_run) {
    std::ranges::stable_sort(processes, {},
                             [](const Recording::Process* process) { return process_order(process->facts); });
    Timeline whole;
    for (const Recording::Process* process : processes) {
      for (const auto& [ordinal, track] : process->tracks) whole.cover(track.timeline);
    }
    if (whole.bins().empty()) continue;
    const uint64_t first_ns = recording.runs[run].first_launch_ns;
    Activity& activity = activities.emplace_back(Activity{
        run, first_ns == UINT64_MAX ? 0 : static_cast<int64_t>(whole.start_ns() - first_ns), whole.bin_ns()});
    for (const Recording::Process* process : processes) {
      for (const auto& [ordinal, track] : process->tracks) {
        if (track.timeline.bins().empty()) continue;
        Timeline aligned = track.timeline;
        aligned.cover(whole);
        activity.tracks.push_back({process_label(*process), track.device, track.is_timed, aligned.bins()});
      }
    }
  }
  return activities;
}

}  // namespace warpwise::reporter
