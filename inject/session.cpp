#include "inject/session.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>

#include "inject/cupti/client.h"
#include "inject/environment.h"
#include "inject/host/host_sampler.h"
#include "inject/host/startup_sampler.h"
#include "inject/interposer/deep_bind.h"
#include "inject/output/log_output.h"
#include "inject/output/relief_thread.h"
#include "inject/output/trace_output.h"
#include "inject/output/writer_thread.h"
#include "inject/platform/driver.h"
#include "inject/platform/warn.h"
#include "inject/record/recording.h"
#include "inject/stacks/python_frames.h"
#include "os/variables.h"

namespace warpwise::inject {
namespace {

constexpr const char* kOtherCuptiClient = "another tool in the application uses CUPTI";

// One round of the writer thread.
struct Round {
  bool is_exiting = false;
  bool window_has_ended = false;
  bool may_go_on = true;
  bool flushes = false;  // It is tried in each round until no launch is outstanding.

  [[nodiscard]] bool is_last() const { return is_exiting || window_has_ended; }
};

// It is never destroyed.
struct Session {
  explicit Session(Environment environment);
  void attach(CUresult init_result);
  void start_threads();
  bool serve_outputs(bool is_exiting);
  void collect(Round& round);
  void write_queue(Output::State state);

  Recording recording;
  Features features{recording};
  HostSampler host_sampler{recording};
  std::atomic<cupti::Client*> cupti_client{nullptr};
  std::vector<std::unique_ptr<Output>> outputs;
  PendingEvents pending;
  WriterThread writer;
  ReliefThread relief;
  pid_t process = getpid();
  std::atomic<bool> is_replacing_program{false};
  std::atomic<bool> wants_flush{false};
  std::atomic<uint64_t> caught_up_ns{0};  // of the last flush
};

constinit std::atomic<bool> has_session{false};
constinit std::atomic<bool> is_in_part{false};
constinit std::atomic<bool> has_interposer{false};
constinit std::atomic<bool> has_other_cupti_client{false};
// Null in a forked child. It stays set after the recording has ended.
constinit std::atomic<Session*> current_session{nullptr};

void stop_recording() {
  process_state.features = nullptr;
  process_state.recording = nullptr;
  ++process_state.epoch;
}

// The child of a vfork shares this memory, and must leave it alone.
Session* own_session() {
  Session* session = current_session;
  return session != nullptr && session->process == getpid() ? session : nullptr;
}

// Exit handlers run in reverse order, so each call puts ours ahead of all that were registered before it.
void register_exit_handler() { std::atexit(end_session); }

// A forked child has no writer thread, may hold any lock, and cannot use its parent's CUDA anyway.
void abandon_in_child() {
  stop_recording();
  process_state.graph_sampler = nullptr;
  Session* parent = current_session.exchange(nullptr);
  if (parent == nullptr) return;
  for (const auto& output : parent->outputs) output->abandon();
}

Session::Session(Environment environment)
    : recording(std::move(environment.settings), [this] {
        writer.wake();
        relief.wake();
      }) {
  if (const std::string& why = process_python().why_unreadable; !why.empty())
    recording.catalog.note(wire::Note::GENERAL, "Python's lines are not shown, because " + why);
  if (recording.settings.writes_trace) {
    outputs.push_back(std::make_unique<TraceOutput>(recording.settings, recording.catalog,
                                                    [this] { return writer.is_exiting(); }));
  }
  if (environment.log) outputs.push_back(std::make_unique<LogOutput>(*environment.log, recording.catalog));
}

void Session::attach(CUresult init_result) {
  const Settings& settings = recording.settings;
  if (init_result != CUDA_SUCCESS) {
    recording.catalog.note(wire::Note::GENERAL,
                           "CUDA did not start: cuInit returned " + error_name(init_result));
    return;
  }
  try {
    if (settings.light && has_interposer) return;
    if (settings.light) throw cupti::Unavailable("WARPWISE_LIGHT is set");
    if (has_other_cupti_client) throw cupti::Unavailable(kOtherCuptiClient, wire::Note::CUPTI_IN_USE);
    if (!settings.other_injection.empty())
      throw cupti::Unavailable("another tool is injected (" + settings.other_injection + ")",
                               wire::Note::CUPTI_IN_USE);
    const uint64_t start_ns = now_ns();
    cupti_client = cupti::Client::attach(features, register_exit_handler);
    recording.use_cupti();
    recording.record_hold(start_ns);
  } catch (const cupti::Unavailable& reason) {
    if (has_interposer) return recording.fall_back(reason.what(), reason.code);
    recording.catalog.note(wire::Note::INCOMPLETE,
                           std::string("nothing was recorded, because the program's CUDA calls bypass the "
                                       "interposer (it is not preloaded, or RTLD_DEEPBIND hides it) and ") +
                               reason.what(),
                           reason.code);
  }
}

void Session::start_threads() {
  if (cupti_client != nullptr) {
    relief.start([this] {
      if (recording.queue.is_filling()) run_guarded(recording, [&] { write_queue({}); });
    });
  }
  writer.start([this](bool is_exiting) { return serve_outputs(is_exiting); });
}

// Brings what the GPU has finished into the queue.
void Session::collect(Round& round) {
  if (!round.is_last()) features.memory.prepare();
  cupti::Client* client = cupti_client.load();
  LaunchTimer& timer = features.launch_timer;
  if (round.window_has_ended && !round.is_exiting) {
    // The application runs on, so the window's last launches can be given time to finish.
    wait_for(kSecond, [&] { return timer.collect() && (client == nullptr || client->collect()); });
  }
  round.flushes &= timer.collect();
  if (round.is_last()) timer.queue_unfinished();
  if (client == nullptr) return;
  round.flushes &= client->collect(round.flushes);
  if (round.is_exiting) round.may_go_on ? client->flush() : client->finish();
  if (round.window_has_ended && !round.is_exiting) client->detach();
  if (round.is_last() || round.flushes) client->queue_last_samples();
}

bool Session::serve_outputs(bool is_exiting) {
  Round round{is_exiting, recording.window.has_ended(now_ns())};
  round.may_go_on = !round.window_has_ended && (!is_exiting || is_replacing_program);
  round.flushes = wants_flush;
  uint64_t collected_ns = 0;
  relief.during([&] {
    run_guarded(recording, [&] { collect(round); });
    collected_ns = now_ns();
    run_guarded(recording, [&] { features.memory.tend(round.is_last()); });
  });
  if (!round.may_go_on) stop_recording();
  run_guarded(recording, [&] {
    if (recording.is_light()) note_deep_bound_modules(recording.catalog);
    features.launch_caches.drain();
    queue_startup_samples(recording, round.is_last());
    host_sampler.queue_open_rows();
    // One record of a graph becomes thousands of rows.
    while (features.graph_records.queue_finished(now_ns(), round.is_last())) write_queue({});
    round.flushes &= features.graph_records.has_queued_all();
    write_queue({.last = round.is_last(), .may_go_on = round.may_go_on, .is_flush = round.flushes});
  });
  if (round.flushes) {
    caught_up_ns = collected_ns;
    wants_flush = false;
  }
  return round.may_go_on;
}

void Session::write_queue(Output::State state) {
  state.light = recording.is_light();
  const uint64_t failures = features.memory.queued_failures();
  recording.queue.take(pending);
  for (const auto& output : outputs) output->write(pending, state);
  features.memory.note_written(failures);
}

}  // namespace

void note_interposer() { has_interposer = true; }

void end_session() noexcept {
  Session* session = own_session();
  if (session == nullptr) return;
  session->writer.finish();
  stop_recording();
}

void pause_session() noexcept {
  Session* session = own_session();
  if (session == nullptr) return;
  session->is_replacing_program = true;
  session->writer.finish();
}

void resume_session() noexcept {
  Session* session = own_session();
  if (session != nullptr && session->is_replacing_program.exchange(false)) session->writer.resume();
}

void start_session(CUresult init_result) noexcept {
  if (thread_state.in_library || has_session.load()) return;
  const auto start = [&] {
    Environment environment = read_environment(std::getenv, now_ns());
    // With no CUDA there is nothing to record, but a waiting `run` should learn why.
    const bool has_nothing_to_say = init_result != CUDA_SUCCESS && environment.settings.collector.empty();
    if (has_nothing_to_say || now_ns() >= environment.settings.until_ns || has_session.exchange(true)) return;
    for (const std::string& warning : environment.warnings) warn(warning);

    auto* session = std::make_unique<Session>(std::move(environment)).release();
    if (is_in_part) session->recording.start_capture_range();
    run_guarded(session->recording, [&] { session->attach(init_result); });
    session->start_threads();
    current_session = session;
    process_state.recording = &session->recording;
    process_state.features = &session->features;
    register_exit_handler();
    std::at_quick_exit(end_session);
    pthread_atfork(nullptr, nullptr, abandon_in_child);
    session->host_sampler.start();
  };
  run_guarded_or(start, [](const char* what) { warn("cannot start, so nothing is recorded: ", what); });
}

bool has_missed_cuda() noexcept {
  if (has_session) return own_session() == nullptr;
  void* cuda = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (cuda == nullptr) return false;
  int count = 0;
  CUresult result = CUDA_ERROR_NOT_INITIALIZED;
  run_guarded([&] { result = driver().device_get_count(&count); });
  dlclose(cuda);
  return result == CUDA_SUCCESS;
}

void begin_part() noexcept {
  is_in_part = true;
  if (Session* session = own_session()) session->recording.start_capture_range();
}

uint64_t end_part() noexcept {
  constexpr uint64_t kLimitNs = 60 * kSecond;
  is_in_part = false;
  Session* session = own_session();
  if (session == nullptr || Recording::active() == nullptr) return 0;
  Window& window = session->recording.window;
  window.await_records(true);
  session->recording.stop_capture_range();
  const uint64_t start_ns = now_ns();
  // Launches are counted until their records come, but copies are not.
  run_guarded([&] {
    CUcontext context = current_context();
    if (context != nullptr && !has_captures() && wait_until_idle(context, kLimitNs) == CUDA_SUCCESS)
      session->features.graph_records.note_idle(now_ns());
  });
  session->wants_flush = true;
  session->writer.wake();
  wait_for(kLimitNs - std::min(ns_since(start_ns), kLimitNs),
           [&] { return !session->wants_flush || Recording::active() == nullptr; });
  window.await_records(false);
  return session->wants_flush.exchange(false) ? now_ns() : session->caught_up_ns.load();
}

void before_python_extension() noexcept {
  // Only `run` sets the origin, from which start-up is counted.
  if (has_session || std::getenv(os::variables::kOrigin) == nullptr) return;
  run_guarded([] {
    const Settings settings = read_environment(std::getenv, now_ns()).settings;
    if (settings.samples_host && !settings.light && Window(settings).is_open(0)) sample_startup();
  });
}

void yield_cupti() noexcept {
  if (thread_state.in_library) return;
  has_other_cupti_client = true;
  Session* session = Recording::active() == nullptr ? nullptr : current_session.load();
  cupti::Client* client = session == nullptr ? nullptr : session->cupti_client.load();
  if (client == nullptr) return;
  run_guarded(session->recording, [&] { client->make_way(kOtherCuptiClient); });
}

}  // namespace warpwise::inject
