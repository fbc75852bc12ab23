#include "inject/record/recording.h"

#include "inject/platform/warn.h"

namespace warpwise::inject {

Recording::Recording(Settings given, std::function<void()> wake)
    : settings(std::move(given)),
      wake_writer(std::move(wake)),
      window(settings),
      handles(catalog, [this](wire::CallKind kind, uint64_t start_ns,
                              uint64_t end_ns) { record_call(kind, start_ns, end_ns); }),
      // CUPTI's buffers get half.
      queue(settings.buffer_bytes / 16 * 7, settings.buffer_bytes / 32, wake_writer) {}

void Recording::fall_back(const std::string& reason, wire::Note::Code code) {
  catalog.note(wire::Note::GENERAL,
               (is_light_.exchange(true) ? "recorded in the light mode, because "
                                         : "went on in the light mode, because ") +
                   reason,
               code);
}

void Recording::record_call(wire::CallKind kind, uint64_t start_ns, uint64_t end_ns) {
  // A launch that is called in the window is recorded however long it is held, and so its hold must be too.
  const bool is_in_window = window.is_open(end_ns) || (kind == wire::CALL_HELD && window.is_open(start_ns));
  if (is_light() || !settings.writes_trace || end_ns < start_ns || !is_in_window) return;
  const bool is_call = kind != wire::CALL_HELD && kind != wire::CALL_UNRECORDED;
  queue.push(proto::Call{start_ns, end_ns - start_ns, thread_id(), kind, is_call ? thread_state.site : 0});
}

void Recording::start_capture_range() {
  window.profiler_started(true);
  if (const uint64_t stopped_ns = stopped_ns_.exchange(0); stopped_ns != 0)
    record_call(wire::CALL_UNRECORDED, stopped_ns, now_ns());
}

void Recording::stop_capture_range() {
  window.profiler_started(false);
  if (!window.is_open(now_ns()) && stopped_ns_ == 0) stopped_ns_ = now_ns();
}

void Recording::note_failure(const char* what) noexcept {
  try {
    catalog.note(wire::Note::INCOMPLETE,
                 std::string("the library failed, and launches may be missing: ") + what);
  } catch (const std::exception&) {
    warn("out of memory, so launches may be missing");
  }
}

}  // namespace warpwise::inject
