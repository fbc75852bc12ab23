#pragma once

#include <atomic>

#include <memory>

#include "inject/catalog.h"
#include "inject/event_queue.h"
#include "inject/graphs.h"
#include "inject/handles.h"
#include "inject/interposer/lane.h"
#include "inject/interposer/sampler.h"
#include "inject/output/output.h"
#include "inject/output/writer_thread.h"
#include "inject/own_work.h"
#include "inject/window.h"

namespace warpwise::inject {

namespace cupti {
class Client;
}

// The recording of one process. It starts with CUDA and is never destroyed, since any thread may launch
// until the process has gone.
class Session {
 public:
  // Null before CUDA has started, after the recording has ended, and in a forked child.
  static Session* active() { return process_state.recording.load(std::memory_order_acquire); }
  // Only the first call counts. `init_result` is cuInit's.
  static void start(CUresult init_result) noexcept;
  // Called before CUDA starts by an interposer that will see the launches.
  static void interposer_is_present();
  // The application is about to use CUPTI itself, which has room for one client.
  static void yield_cupti() noexcept;
  // Puts the exit handler ahead of any that were registered since it last was.
  static void register_exit_handler();

  [[nodiscard]] bool is_light() const { return light_.load(); }
  // From here on launches are counted as they are made, and timed by samples.
  void fall_back(const std::string& reason);

  const Settings settings;
  Window window;
  Catalog catalog;
  Handles handles;
  Graphs graphs;
  EventQueue queue;
  Sampler sampler;
  Lanes lanes;

 private:
  explicit Session(Settings read);
  void attach(CUresult init_result);
  bool serve_outputs(bool last);

  std::atomic<bool> light_{true};
  std::atomic<cupti::Client*> cupti_{nullptr};
  std::vector<std::unique_ptr<Output>> outputs_;
  Happenings taken_;
  WriterThread writer_;
};

void note_failure(Session& session, const char* what) noexcept;

// Own work whose failure is noted in the recording.
template <typename Work>
void shielded(Session& session, Work work) noexcept {
  as_own_work(work, [&](const char* what) { note_failure(session, what); });
}

}  // namespace warpwise::inject
