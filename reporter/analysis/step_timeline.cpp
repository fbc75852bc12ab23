#include "reporter/analysis/step_timeline.h"

#include "reporter/model/units.h"

namespace warpwise::reporter {
namespace {

std::string slice_name(const account::StepSlices::Slice& slice, const account::Account& account) {
  constexpr const char* kActions[] = {
      "launch", "graph launch",       "copy to the GPU", "copy to the host", "memset or other copy",
      "wait",   "allocation or free", "load of code",    "captured launch"};
  if (slice.row == StepTimeline::Row::kIdle) return "";
  if (slice.part == Part::kKernel) return account.kernel_names.at(slice.detail);
  const bool is_copy = slice.action.is_gpu_work() && !slice.action.is_kernel();
  return kActions[slice.action.kind] + (is_copy ? ", " + bytes_text(slice.detail) : "");
}

}  // namespace

std::optional<StepTimeline> timeline_of(const account::StepRecord& step, const account::Account& account,
                                        const Recording::Process& process) {
  if (!step.slices) return std::nullopt;
  StepTimeline timeline{step.number, step.parts.total_ns(), {}, step.slices->is_cut};
  for (const account::StepSlices::Slice& slice : step.slices->slices)
    timeline.slices.push_back({slice.row, slice.part, slice.thread, slice.start_ns, slice.end_ns,
                               slice_name(slice, account), process.call_site(slice.site)});
  return timeline;
}

}  // namespace warpwise::reporter
