#pragma once

#include "inject/call_stack.h"
#include "inject/launch_call.h"
#include "inject/nvtx.h"
#include "inject/session.h"

// What both ways in do with a call, before they time it each in their own way.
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

Submission observe_launch(Session& session, const LaunchCall& call);
Submission observe_graph_launch(Session& session, CUstream stream);

// Comes last, so that the library's own work does not count as time in the call.
[[gnu::always_inline]] inline void stamp(Session& session, Submission& submission) {
  submission.call_ns = now_ns();
  submission.in_window = session.window.is_open(submission.call_ns);
  if (submission.is_recorded()) submission.range = current_range(session.catalog);
}

// The two steps of observe_launch, for a caller that may know the answer to the first.
// `has_captures`: some stream of the process is being captured.
Submission observe_stream(Session& session, CUstream stream, bool has_captures);
[[gnu::always_inline]] inline void observe_kernel(Session& session, const LaunchCall& call,
                                                  Submission& submission) {
  Configuration* configuration = session.handles.configuration(submission.context, call.function, call.shape);
  if (configuration != nullptr && !configuration->has_been_called.load(std::memory_order_relaxed))
      [[unlikely]]
    capture_call_stack(session.catalog, *configuration);
  submission.configuration = configuration;
  stamp(session, submission);
}

void record_rejection(Session& session, const LaunchCall& call, const Submission& submission,
                      CUresult result);

}  // namespace warpwise::inject
