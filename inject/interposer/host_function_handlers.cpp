// Times the functions that a stream runs on the host, of which CUPTI has no record.

#include "inject/interposer/handlers.h"
#include "inject/interposer/hook_scope.h"
#include "inject/stacks/call_sites.h"

namespace warpwise::inject::handlers {
namespace {

// What the driver calls in place of the program's function. `Status` are the parameters before its argument.
template <typename... Status>
struct TimedHostFunction {
  void (*function)(Status..., void*);
  void* argument;
  uint32_t site;

  static void run(Status... status, void* self) {
    const TimedHostFunction timed =
        *std::unique_ptr<TimedHostFunction>(static_cast<TimedHostFunction*>(self));
    const uint64_t start_ns = now_ns();
    timed.function(status..., timed.argument);
    Recording* recording = Recording::active();
    if (recording == nullptr) return;
    run_guarded(*recording, [&] {
      thread_state.site = timed.site;
      recording->record_call(wire::CALL_HOST_FUNCTION, start_ns, now_ns());
    });
  }
};

template <typename Timed, typename Function>
CUresult enqueue_timed(Real<CUstream, Function, void*, Word> next, CUstream stream, Function function,
                       void* argument, Word flags) {
  const auto anchor = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  std::unique_ptr<Timed> timed;
  const HookScope hook;
  hook.with_recording([&](Recording& recording) {
    // A graph would keep the function, and call it any number of times.
    if (function == nullptr || recording.is_light() || !recording.window.is_open(now_ns()) ||
        (has_captures() && is_capturing(explicit_stream(stream, next.per_thread))))
      return;
    timed = std::make_unique<Timed>(Timed{function, argument, find_caller(recording, anchor, nullptr).site});
  });
  if (!timed) return next(stream, function, argument, flags);
  Timed* const given = timed.release();
  const CUresult result = next(stream, Timed::run, given, flags);
  if (result != CUDA_SUCCESS) timed.reset(given);
  return result;
}

}  // namespace

CUresult launch_host_function(Real<CUstream, CUhostFn, void*, Word> next, CUstream stream, CUhostFn function,
                              void* argument, Word flags) {
  return enqueue_timed<TimedHostFunction<>>(next, stream, function, argument, flags);
}

CUresult add_stream_callback(Real<CUstream, CUstreamCallback, void*, Word> next, CUstream stream,
                             CUstreamCallback function, void* argument, Word flags) {
  return enqueue_timed<TimedHostFunction<CUstream, CUresult>>(next, stream, function, argument, flags);
}

}  // namespace warpwise::inject::handlers
