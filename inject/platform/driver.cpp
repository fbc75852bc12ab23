#include "inject/platform/driver.h"

#include <dlfcn.h>

#include "inject/platform/clock.h"
#include "inject/platform/thread_state.h"

namespace warpwise::inject {

const Driver& driver() {
  static const Driver table{dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)};
  return table;
}

std::string error_name(CUresult result) {
  const char* name = nullptr;
  if (driver().get_error_name(result, &name) == CUDA_SUCCESS && name != nullptr) return name;
  return "CUDA error " + std::to_string(result);
}

int driver_version() {
  int version = 0;
  driver().driver_get_version(&version);
  return version;
}

bool is_capturing(CUstream stream) {
  if (!has_captures()) return false;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver().stream_is_capturing(stream, &status) != CUDA_SUCCESS ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

CUcontext current_context() {
  CUcontext context = nullptr;
  driver().ctx_get_current(&context);
  return context;
}

namespace {

template <typename Record>
CUresult record_and_wait(CUcontext context, uint64_t limit_ns, uint64_t* busy_ns, Record record) {
  const CurrentContext current(context);
  const RelaxedCapture relaxed;
  CUevent event = nullptr;
  CUresult state = driver().event_create(&event, CU_EVENT_DISABLE_TIMING);
  if (state != CUDA_SUCCESS) return state;
  state = record(event);
  const uint64_t recorded_ns = now_ns();
  if (state == CUDA_SUCCESS) {
    wait_for(limit_ns, [&] {
      const uint64_t waited_ns = ns_since(recorded_ns);
      state = driver().event_query(event);
      if (state == CUDA_ERROR_NOT_READY && busy_ns != nullptr) *busy_ns = waited_ns;
      return state != CUDA_ERROR_NOT_READY;
    });
  }
  driver().event_destroy(event);
  return state;
}

}  // namespace

CUresult wait_until_idle(CUcontext context, uint64_t limit_ns, uint64_t* busy_ns) {
  return record_and_wait(context, limit_ns, busy_ns, [&](CUevent event) {
    // The call invalidates every capture in the context, in any capture mode. before_capture does the same
    // two steps the other way round, so one of the two threads sees the other.
    ++process_state.context_events;
    const CUresult result = has_captures() ? CUDA_ERROR_NOT_READY : driver().ctx_record_event(context, event);
    --process_state.context_events;
    return result;
  });
}

CUresult wait_for_stream(CUcontext context, CUstream stream, uint64_t limit_ns) {
  return record_and_wait(context, limit_ns, nullptr,
                         [&](CUevent event) { return driver().event_record(event, stream); });
}

CurrentContext::CurrentContext(CUcontext context)
    : pushed_(current_context() != context && driver().ctx_push_current(context) == CUDA_SUCCESS) {}

CurrentContext::~CurrentContext() {
  CUcontext popped = nullptr;
  if (pushed_) driver().ctx_pop_current(&popped);
}

}  // namespace warpwise::inject
