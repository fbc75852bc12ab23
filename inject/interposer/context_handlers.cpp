// The hooks on captures, streams, contexts and the profiler's range.

#include "inject/calls/bookkeeping.h"
#include "inject/interposer/handlers.h"
#include "inject/interposer/hook_scope.h"
#include "inject/platform/driver.h"
#include "inject/platform/guard.h"

namespace warpwise::inject::handlers {
namespace {

void forget_reshaped_contexts() {
  if (Reshaper* reshaper = active_reshaper()) reshaper->forget_contexts();
}

// After a context has gone. Trials ask the driver about each allocation anyway.
void forget_freed_memory() {
  Reshaper* reshaper = active_reshaper();
  if (reshaper != nullptr && reshaper->applier) run_guarded([&] { reshaper->memory.forget_freed(); });
}

bool is_active(CUdevice device) {
  unsigned flags = 0;
  int active = 0;
  return driver().device_primary_ctx_get_state(device, &flags, &active) == CUDA_SUCCESS && active != 0;
}

}  // namespace

CUresult begin_capture(Real<Word, Word, Word, Word, Word, Word, StackArguments> next, Word stream,
                       Word second, Word third, Word fourth, Word fifth, Word sixth, StackArguments more) {
  const auto in_gate = pass_memory_gate();
  const HookScope hook;
  before_capture();
  const CUresult result = next(stream, second, third, fourth, fifth, sixth, more);
  after_capture_begin(result);
  return result;
}

CUresult end_capture(Real<Word, Word> next, Word stream, Word graph) {
  const HookScope hook;
  const CUresult result = next(stream, graph);
  after_capture_end(result);
  return result;
}

CUresult stream_destroy(Real<Word> next, Word stream) {
  before_stream_destroy();
  return next(stream);
}

CUresult profiler_start(Real<> next) {
  return before([](Recording& recording) { recording.start_capture_range(); }, next);
}

CUresult profiler_stop(Real<> next) {
  return before([](Recording& recording) { recording.stop_capture_range(); }, next);
}

CUresult unload(Real<Word> next, Word module) {
  const auto in_gate = pass_memory_gate();
  if (Reshaper* reshaper = active_reshaper()) reshaper->forget_module(module);
  return before(before_module_unload, [&] { return next(module); });
}

CUresult context_create(Real<Word, Word, Word, Word, Word> next, Word context, Word second, Word third,
                        Word fourth, Word fifth) {
  process_state.has_many_contexts = true;
  return next(context, second, third, fourth, fifth);
}

CUresult context_destroy(Real<CUcontext> next, CUcontext context) {
  const auto in_gate = pass_memory_gate();
  forget_reshaped_contexts();
  const CUresult result = before([&](Features& features) { before_context_destroy(features, context); },
                                 [&] { return next(context); });
  forget_freed_memory();
  return result;
}

CUresult green_context_destroy(Real<CUgreenCtx> next, CUgreenCtx green) {
  const auto in_gate = pass_memory_gate();
  forget_reshaped_contexts();
  return before(
      [&](Features& features) {
        CUcontext context = nullptr;
        if (driver().ctx_from_green_ctx(&context, green) == CUDA_SUCCESS)
          before_context_destroy(features, context);
      },
      [&] { return next(green); });
}

// A release destroys the context only if it is the last, which shows afterwards.
CUresult primary_context_end(Real<CUdevice> next, CUdevice device) {
  const auto in_gate = pass_memory_gate();
  const HookScope hook;
  std::vector<CUcontext> contexts;
  hook.with_recording([&](Features& features) {
    contexts = features.recording.handles.contexts_on(device);
    for (CUcontext context : contexts) features.launch_timer.release(context);
  });
  // Another thread may make the context again and launch in it before this one is back.
  if (active_reshaper() != nullptr) ++process_state.epoch;
  const CUresult result = next(device);
  if (active_reshaper() != nullptr && !is_active(device)) {
    forget_reshaped_contexts();
    forget_freed_memory();
  }
  hook.with_recording([&](Recording& recording) {
    if (is_active(device)) return;
    for (CUcontext context : contexts) recording.handles.forget_context(context);
  });
  return result;
}

}  // namespace warpwise::inject::handlers
