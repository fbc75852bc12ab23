#include "inject/interposer/handlers.h"

#include "inject/driver.h"
#include "inject/interposer/hooks.h"
#include "inject/interposer/passage.h"
#include "inject/own_work.h"

namespace warpwise::inject::handlers {
namespace {

void forget_reshaped_contexts() {
  if (reshape::Reshaper* reshaper = reshape::active()) reshaper->forget_contexts();
}

bool is_active(CUdevice device) {
  unsigned flags = 0;
  int active = 0;
  return driver().device_primary_ctx_get_state(device, &flags, &active) == CUDA_SUCCESS && active != 0;
}

// A plan or the tuner alone is no reason to write a trace.
bool is_asked_to_record() {
  bool is_asked = true;
  as_own_work([&] {
    if (!reshape::is_asked_to_reshape()) return;
    const Settings settings = read_settings(std::getenv, 0);
    is_asked = !settings.announces_trace || settings.log;
  });
  return is_asked;
}

void end_context(Session& session, CUcontext context) {
  session.sampler.release(context);
  session.handles.forget_context(context);
}

}  // namespace

CUresult init(Real<unsigned> next, unsigned flags) {
  Session::interposer_is_present();
  const CUresult result = next(flags);
  if (result == CUDA_SUCCESS) reshape::start();
  if (next.function != nullptr && is_asked_to_record()) Session::start(result);
  return result;
}

CUresult get_proc_address(Real<const char*, void**, int, cuuint64_t, Word> next, const char* name,
                          void** function, int version, cuuint64_t flags, Word status) {
  const CUresult result = next(name, function, version, flags, status);
  if (result == CUDA_SUCCESS && function != nullptr && is_hooked(name)) {
    *function = hook_for(name, *function, (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0);
  }
  return result;
}

CUresult begin_capture(Real<Word, Word, Word, Word, Word, Word> next, Word stream, Word second, Word third,
                       Word fourth, Word fifth, Word sixth) {
  const auto passage = reshape::pass_gate();
  ++process_state.captures;
  ++process_state.epoch;
  const CUresult result = next(stream, second, third, fourth, fifth, sixth);
  if (result != CUDA_SUCCESS) --process_state.captures;
  return result;
}

CUresult end_capture(Real<Word, Word> next, Word stream, Word graph) {
  const CUresult result = next(stream, graph);
  if (ends_capture(result)) --process_state.captures;
  return result;
}

CUresult stream_destroy(Real<Word> next, Word stream) {
  ++process_state.epoch;
  return next(stream);
}

CUresult profiler_start(Real<> next) {
  return before([](Session& session) { session.window.profiler_started(true); }, next);
}

CUresult profiler_stop(Real<> next) {
  return before([](Session& session) { session.window.profiler_started(false); }, next);
}

CUresult unload(Real<Word> next, Word module) {
  const auto held = reshape::pass_gate();
  if (reshape::Reshaper* reshaper = reshape::active()) reshaper->forget_module(module);
  return before([](Session& session) { session.handles.forget_functions(); }, [&] { return next(module); });
}

CUresult context_create(Real<Word, Word, Word, Word, Word> next, Word context, Word second, Word third,
                        Word fourth, Word fifth) {
  process_state.has_many_contexts = true;
  return next(context, second, third, fourth, fifth);
}

CUresult context_destroy(Real<CUcontext> next, CUcontext context) {
  const auto held = reshape::pass_gate();
  forget_reshaped_contexts();
  return before([&](Session& session) { end_context(session, context); }, [&] { return next(context); });
}

CUresult green_context_destroy(Real<CUgreenCtx> next, CUgreenCtx green) {
  const auto held = reshape::pass_gate();
  forget_reshaped_contexts();
  return before(
      [&](Session& session) {
        CUcontext context = nullptr;
        if (driver().ctx_from_green_ctx(&context, green) == CUDA_SUCCESS) end_context(session, context);
      },
      [&] { return next(green); });
}

// A release destroys the context only if it is the last, which shows afterwards.
CUresult primary_context_end(Real<CUdevice> next, CUdevice device) {
  const auto held = reshape::pass_gate();
  const Passage passage;
  std::vector<CUcontext> contexts;
  passage.with_session([&](Session& session) {
    contexts = session.handles.contexts_on(device);
    for (CUcontext context : contexts) session.sampler.release(context);
  });
  const CUresult result = next(device);
  if (reshape::active() != nullptr && !is_active(device)) forget_reshaped_contexts();
  passage.with_session([&](Session& session) {
    if (is_active(device)) return;
    for (CUcontext context : contexts) session.handles.forget_context(context);
  });
  return result;
}

CUptiResult cupti_rival(Next<CUptiResult, Word, Word, Word, Word> next, Word first, Word second, Word third,
                        Word fourth) {
  Session::yield_cupti();
  return next(first, second, third, fourth);
}

}  // namespace warpwise::inject::handlers
