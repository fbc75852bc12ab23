#include "inject/session.h"

#include <pthread.h>

#include <algorithm>

#include "inject/cupti/client.h"
#include "inject/driver.h"
#include "inject/output/log_output.h"
#include "inject/output/trace_output.h"
#include "inject/output/warn.h"

namespace warpwise::inject {

namespace {

constinit std::atomic<bool> has_started{false};
constinit std::atomic<bool> has_interposer{false};
constinit std::atomic<bool> has_rival{false};

// Stays set after the recording has ended, until its last batch is written.
constinit std::atomic<Session*> writing{nullptr};

constexpr const char* kRival = "another tool in the application uses CUPTI";

void stop_recording() {
  process_state.recording = nullptr;
  ++process_state.epoch;
}

// One stream's rows come in order already. Those that start together keep theirs.
template <typename Row>
void sort_by_start(std::vector<Row>& rows) {
  if (!std::ranges::is_sorted(rows, {}, &Row::start_ns)) std::ranges::stable_sort(rows, {}, &Row::start_ns);
}

}  // namespace

void note_failure(Session& session, const char* what) noexcept {
  try {
    session.catalog.note(Note::kIncomplete,
                         std::string("the library failed, and launches may be missing: ") + what);
  } catch (const std::exception&) {
    warn("out of memory, so launches may be missing");
  }
}

Session::Session(Settings read)
    : settings(std::move(read)),
      window(settings),
      handles(catalog),
      graphs(handles),
      // CUPTI's buffers get the other half.
      queue(settings.buffer_bytes / 16 * 7, settings.buffer_bytes / 16, [this] { writer_.wake(); }),
      sampler(catalog, queue, settings.log.has_value()),
      lanes(queue, window, writer_) {
  if (settings.writes_trace)
    outputs_.push_back(
        std::make_unique<TraceOutput>(settings, catalog, [this] { return writer_.is_exiting(); }));
  if (settings.log) outputs_.push_back(std::make_unique<LogOutput>(*settings.log, catalog));
}

void Session::interposer_is_present() { has_interposer = true; }

void Session::start(CUresult init_result) noexcept {
  if (thread_state.in_library || has_started.load()) return;
  try {
    Settings settings = read_settings(std::getenv, now_ns());
    // With no CUDA there is nothing to record, but a waiting `run` should learn why.
    const bool has_nothing_to_say = init_result != CUDA_SUCCESS && settings.collector.empty();
    if (has_nothing_to_say || now_ns() >= settings.until_ns || has_started.exchange(true)) return;
    for (const std::string& complaint : settings.complaints) warn(complaint);

    auto* session = new Session(std::move(settings));
    shielded(*session, [&] { session->attach(init_result); });
    session->writer_.start([session](bool last) { return session->serve_outputs(last); });
    writing = session;
    process_state.recording = session;
    register_exit_handler();
    // A forked child has no writer thread, may hold any lock, and cannot use its parent's CUDA anyway.
    pthread_atfork(nullptr, nullptr, [] {
      stop_recording();
      Session* parent = writing.exchange(nullptr);
      if (parent == nullptr) return;
      for (const auto& output : parent->outputs_) output->abandon();
    });
  } catch (const std::exception& error) {
    warn("cannot start, so nothing is recorded: ", error.what());
  }
}

void Session::register_exit_handler() {
  std::atexit([] {
    if (Session* session = writing.exchange(nullptr)) session->writer_.finish();
    stop_recording();
  });
}

void Session::attach(CUresult init_result) {
  if (init_result != CUDA_SUCCESS) {
    catalog.note(Note::kGeneral, "CUDA did not start: cuInit returned " + error_name(init_result));
    return;
  }
  try {
    if (settings.light && has_interposer) return;
    if (settings.light) throw cupti::Unavailable("WARPWISE_LIGHT is set");
    if (has_rival) throw cupti::Unavailable(kRival);
    if (!settings.other_injection.empty()) {
      throw cupti::Unavailable("another tool is injected (" + settings.other_injection + ")");
    }
    cupti_ = cupti::Client::attach(*this);
    light_ = false;
  } catch (const cupti::Unavailable& reason) {
    if (has_interposer) {
      fall_back(reason.what());
    } else {
      catalog.note(
          Note::kIncomplete,
          std::string("nothing was recorded, because the library was not preloaded and ") + reason.what());
    }
  }
}

void Session::fall_back(const std::string& reason) {
  catalog.note(Note::kGeneral, (light_.exchange(true) ? "recorded in the light mode, because "
                                                      : "went on in the light mode, because ") +
                                   reason);
}

void Session::yield_cupti() noexcept {
  if (thread_state.in_library) return;
  has_rival = true;
  Session* session = active();
  cupti::Client* client = session == nullptr ? nullptr : session->cupti_.load();
  if (client == nullptr) return;
  shielded(*session, [&] {
    if (!session->is_light()) session->fall_back(kRival);
    client->detach();
  });
}

bool Session::serve_outputs(bool last) {
  const bool window_has_ended = window.has_ended(now_ns());
  const bool ends = last || window_has_ended;
  shielded(*this, [&] {
    cupti::Client* client = cupti_.load();
    if (window_has_ended && !last) {
      // The application runs on, so the window's last launches can be given time to finish.
      wait_for(kSecond, [&] { return sampler.collect() && (client == nullptr || client->collect()); });
    }
    sampler.collect();
    if (ends) sampler.give_up();
    if (client == nullptr) return;
    client->collect();
    if (last) client->finish();
    if (!last && ends) client->detach();
  });
  if (ends) stop_recording();
  shielded(*this, [&] {
    lanes.drain();
    queue.take(taken_);
    sort_by_start(taken_.events);
    sort_by_start(taken_.spans);
    for (const auto& output : outputs_) output->write(taken_, {.light = is_light(), .last = ends});
  });
  return !ends;
}

}  // namespace warpwise::inject
