#pragma once

#include "inject/core/call_sites.h"
#include "inject/core/launch_call.h"
#include "inject/core/nvtx.h"
#include "inject/core/recording.h"

// What CUPTI's callbacks and the interposer both do with a launch, before each times it.
namespace warpwise::inject {

struct Submission {
  CUstream stream = nullptr;
  CUcontext context = nullptr;
  Configuration* configuration = nullptr;  // of a kernel that the driver could describe
  bool executes = false;                   // it is not being captured into a graph
  bool in_window = false;
  uint32_t range = 0;
  uint64_t call_ns = 0;

  [[nodiscard]] bool is_recorded() const { return executes && in_window; }
};

Submission observe_launch(Recording& recording, const LaunchCall& call);
Submission observe_graph_launch(Recording& recording, CUstream stream);

// Comes last, so that the library's own work does not count as time in the call.
[[gnu::always_inline]] inline void stamp(Recording& recording, Submission& submission) {
  submission.call_ns = now_ns();
  submission.in_window = recording.window.is_open(submission.call_ns);
  if (submission.is_recorded()) submission.range = current_range(recording.catalog);
}

// The two steps of observe_launch, for a caller that may know the answer to the first.
Submission observe_stream(Recording& recording, CUstream stream);
[[gnu::always_inline]] inline void observe_kernel(Recording& recording, const LaunchCall& call,
                                                  Submission& submission) {
  Configuration* configuration =
      recording.handles.configuration(submission.context, call.function, call.shape);
  if (configuration != nullptr && !configuration->has_been_called.load(std::memory_order_relaxed))
      [[unlikely]]
    capture_call_stack(recording, *configuration);
  submission.configuration = configuration;
  stamp(recording, submission);
}

void record_rejection(Recording& recording, const LaunchCall& call, const Submission& submission,
                      CUresult result);

}  // namespace warpwise::inject
