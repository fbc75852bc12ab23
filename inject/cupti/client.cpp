#include "inject/cupti/client.h"

#include "inject/platform/driver.h"

namespace warpwise::inject::cupti {

Client::Client(const Api& api, Features& features, void (*register_exit_handler)())
    : api_(api),
      recording_(features.recording),
      graph_tracing_(features.graph_sampler.tracing()),
      counters_(api_, recording_, register_exit_handler),
      activity_(api_, features, counters_),
      callbacks_(api_, features, counters_, activity_) {}

Client* Client::attach(Features& features, void (*register_exit_handler)()) {
  // CUPTI may keep calling back even after a failure, so the client stays.
  static constinit Client* client = nullptr;
  const Settings& settings = features.recording.settings;
  client = new Client(load_api(settings.cupti_path, driver_version()), features, register_exit_handler);
  bool traces = false;
  try {
    client->callbacks_.subscribe();
    traces = true;
    client->activity_.enable();
  } catch (const Unavailable&) {
    if (traces) client->activity_.disable();
    client->callbacks_.unsubscribe();
    throw;
  }
  if (settings.samples_graphs) {
    client->graph_tracing_.start([](GraphLevel level) { return client->activity_.trace_graphs(level); });
    process_state.graph_sampler = &features.graph_sampler;
  }
  return client;
}

// The interposer sees another client coming. Without it, or if that client has its own way into CUPTI, the
// buffers are taken with no error, and these are the signs.
bool Client::is_displaced() {
  uint64_t timestamp_ns = 0;
  const uint64_t before_ns = now_ns();
  if (api_.get_timestamp(&timestamp_ns) == CUPTI_SUCCESS &&
      (timestamp_ns + 60 * kSecond < before_ns || timestamp_ns > now_ns() + 60 * kSecond)) {
    return true;
  }
  const uint64_t buffers = activity_.buffers_returned();
  if (!activity_.lacks_buffers() || std::exchange(buffers_when_waiting_began_, buffers) != buffers ||
      waiting_since_ns_ == 0) {
    waiting_since_ns_ = activity_.lacks_buffers() ? now_ns() : 0;
    return false;
  }
  return ns_since(waiting_since_ns_) > 2 * kSecond;
}

void Client::yield_to_other_client() {
  state_ = State::kDisplaced;
  counters_.release_all();
  graph_tracing_.stop();
  recording_.fall_back("another tool in the application took over CUPTI", wire::Note::CUPTI_IN_USE);
  recording_.catalog.note(wire::Note::INCOMPLETE,
                          "what ran just before another tool took over CUPTI is missing");
  activity_.count_missing_as_lost();
}

bool Client::collect(bool reads_counters) {
  bool has_flushed = false;
  is_collecting_ = true;
  run_guarded(recording_, [&] {
    if (state_ == State::kDone) return;
    if (!callbacks_.is_subscribed()) {
      state_ = State::kDone;
      counters_.abandon();
      graph_tracing_.abandon();
      if (!recording_.is_light()) recording_.fall_back(kShutDown);
      recording_.catalog.note(wire::Note::INCOMPLETE, "launches are missing from when CUPTI was shut down");
      activity_.count_missing_as_lost();
    } else if (state_ == State::kTracing) {
      counters_.tend(reads_counters);
      if (!counters_.gate().try_begin_flush()) return;
      const bool displaced = is_displaced();
      if (!displaced) activity_.flush(false);
      if (!displaced) counters_.sampler().take();
      counters_.gate().end_flush();
      has_flushed = true;
      if (counters_.is_on()) counters_.budget().choose_costliest(now_ns());
      if (displaced) yield_to_other_client();
    }
  });
  is_collecting_ = false;
  counters_.sampler().tend(false);
  return state_ != State::kTracing || (has_flushed && activity_.is_caught_up());
}

void Client::finish() {
  if (state_.exchange(State::kDone) != State::kTracing) return;
  counters_.release_all();
  activity_.flush(true);
  activity_.count_missing_as_lost();
}

void Client::flush() {
  if (state_ != State::kTracing) return;
  counters_.release_all();
  activity_.flush(true);
  if (!activity_.is_caught_up())
    recording_.catalog.note(wire::Note::INCOMPLETE,
                            "the process called exec before CUPTI had all its launches");
}

void Client::make_way(const std::string& reason) {
  if (state_ == State::kTracing) counters_.release_all();
  if (!recording_.is_light()) recording_.fall_back(reason, wire::Note::CUPTI_IN_USE);
  detach();
}

void Client::detach() {
  const State state = state_.exchange(State::kDone);
  if (state == State::kDone) return;
  wait_for(kSecond, [this] { return !is_collecting_; });
  counters_.release_all();
  graph_tracing_.stop();
  if (state == State::kTracing) {
    activity_.disable();
    activity_.flush(true);
    activity_.count_missing_as_lost();
  }
  callbacks_.unsubscribe();
}

}  // namespace warpwise::inject::cupti
