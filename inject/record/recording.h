#pragma once

#include <atomic>

#include "inject/platform/guard.h"
#include "inject/record/catalog.h"
#include "inject/record/event_queue.h"
#include "inject/record/handles.h"
#include "inject/record/window.h"

namespace warpwise::inject {

// What every feature writes to: one process's catalog, queue and window. It is never
// destroyed, since any thread may launch until the process has gone.
class Recording {
 public:
  // Null before CUDA has started, after the recording has ended, and in a forked child.
  static Recording* active() { return process_state.recording.load(std::memory_order_acquire); }

  Recording(Settings given, std::function<void()> wake);

  // In the light mode launches are counted as they are made, and a sample of them is timed. A recording
  // starts in it.
  [[nodiscard]] bool is_light() const { return is_light_.load(); }
  void use_cupti() { is_light_ = false; }
  void fall_back(const std::string& reason, wire::Note::Code code = wire::Note::OTHER_CAUSE);

  // For the calling thread, at thread_state.site. The light mode records none.
  void record_call(wire::CallKind kind, uint64_t start_ns, uint64_t end_ns);
  // The library's own work has held the thread from then until now, which it returns.
  uint64_t record_hold(uint64_t start_ns) {
    const uint64_t end_ns = now_ns();
    record_call(wire::CALL_HELD, start_ns, end_ns);
    return end_ns;
  }

  // As for cudaProfilerStart and Stop. The time between two ranges is marked as not recorded.
  void start_capture_range();
  void stop_capture_range();

  void note_failure(const char* what) noexcept;

  const Settings settings;
  const std::function<void()> wake_writer;
  Window window;
  Catalog catalog;
  Handles handles;
  EventQueue queue;

 private:
  std::atomic<bool> is_light_{true};
  std::atomic<uint64_t> stopped_ns_{0};  // when a capture range closed the window
};

// Runs `work` so that no exception gets out, and marks the recording as incomplete if it throws.
template <typename Work>
bool run_guarded(Recording& recording, Work work) noexcept {
  return run_guarded_or(work, [&](const char* what) { recording.note_failure(what); });
}

}  // namespace warpwise::inject
