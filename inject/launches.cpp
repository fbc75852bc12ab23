#include "inject/launches.h"

#include "inject/call_stack.h"
#include "inject/driver.h"
#include "inject/nvtx.h"

namespace warpwise::inject {
namespace {

// Comes last, so that the library's own work does not count as time in the call.
void stamp(Session& session, Submission& submission) {
  submission.call_ns = now_ns();
  submission.in_window = session.window.is_open(submission.call_ns);
  if (submission.is_recorded()) submission.range = current_range(session.catalog);
}

}  // namespace

Submission observe_stream(Session& session, CUstream stream, bool has_captures) {
  Submission submission{.stream = stream};
  // A stream of a green context has a context of its own.
  if (driver().stream_get_ctx(stream, &submission.context) != CUDA_SUCCESS)
    driver().ctx_get_current(&submission.context);
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult result = driver().stream_is_capturing(stream, &capture);
  submission.executes =
      result != CUDA_ERROR_STREAM_CAPTURE_IMPLICIT && capture == CU_STREAM_CAPTURE_STATUS_NONE;
  if (result != CUDA_SUCCESS && submission.executes && has_captures) {
    // Timing a launch that is being captured would spoil the application's graph.
    submission.executes = false;
    session.catalog.note(Note::kIncomplete,
                         "launches are missing for which the driver could not say whether "
                         "they ran or were captured into a graph");
  }
  return submission;
}

void observe_kernel(Session& session, const LaunchCall& call, Submission& submission) {
  submission.configuration = session.handles.configuration(submission.context, call.function, call.shape);
  if (submission.configuration != nullptr) capture_call_stack(session.catalog, *submission.configuration);
  stamp(session, submission);
}

Submission observe_launch(Session& session, const LaunchCall& call) {
  Submission submission = observe_stream(session, call.stream, process_state.captures > 0);
  observe_kernel(session, call, submission);
  return submission;
}

Submission observe_graph_launch(Session& session, CUstream stream) {
  Submission submission = observe_stream(session, stream, process_state.captures > 0);
  stamp(session, submission);
  return submission;
}

void record_rejection(Session& session, const LaunchCall& call, const Submission& submission,
                      CUresult result) {
  if (!submission.in_window) return;
  if (submission.configuration == nullptr) {
    session.catalog.note(Note::kGeneral, "CUDA rejected a launch with " + error_name(result) +
                                             ", and could not name its kernel");
    return;
  }
  const CurrentContext current(submission.context);
  session.queue.push(Rejection{
      .configuration = submission.configuration->id,
      .error = error_name(result),
      .max_dynamic_shared_bytes =
          function_attribute(function_of(call.function), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
      .count = 1});
}

}  // namespace warpwise::inject
