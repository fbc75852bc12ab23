#include "inject/cupti/client.h"

#include "inject/driver.h"

namespace warpwise::inject::cupti {

Client::Client(const Api& api, Session& session)
    : api_(api),
      session_(session),
      counters_(api_, session),
      activity_(api_, session, counters_),
      callbacks_(api_, session, counters_, activity_) {}

Client* Client::attach(Session& session) {
  // CUPTI may keep calling back even after a failure, so the client stays.
  static constinit Client* client = nullptr;
  client = new Client(load_api(session.settings.cupti_path, driver_version()), session);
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
  if (!activity_.is_starved() || std::exchange(buffers_at_starving_, buffers) != buffers ||
      starved_since_ns_ == 0) {
    starved_since_ns_ = activity_.is_starved() ? now_ns() : 0;
    return false;
  }
  return ns_since(starved_since_ns_) > 2 * kSecond;
}

void Client::give_way() {
  state_ = State::kDisplaced;
  session_.fall_back("another tool in the application took over CUPTI");
  session_.catalog.note(Note::kIncomplete, "what ran just before another tool took over CUPTI is missing");
  activity_.settle();
  counters_.release_all();
}

bool Client::collect() {
  is_collecting_ = true;
  shielded(session_, [&] {
    if (state_ == State::kDone) return;
    if (!callbacks_.is_subscribed()) {
      state_ = State::kDone;
      if (!session_.is_light()) session_.fall_back("the application shut CUPTI down");
      session_.catalog.note(Note::kIncomplete,
                            "launches are missing from when the application shut CUPTI down");
      activity_.settle();
    } else if (state_ == State::kTracing && counters_.gate().try_enter()) {
      const bool displaced = is_displaced();
      if (!displaced) activity_.flush(false);
      counters_.gate().leave();
      if (displaced) give_way();
      if (!displaced && counters_.is_on()) counters_.release_if_idle();
    }
  });
  is_collecting_ = false;
  return state_ != State::kTracing || activity_.is_caught_up();
}

void Client::finish() {
  if (state_.exchange(State::kDone) != State::kTracing) return;
  activity_.flush(true);
  activity_.settle();
}

void Client::detach() {
  const State state = state_.exchange(State::kDone);
  if (state == State::kDone) return;
  wait_for(kSecond, [this] { return !is_collecting_; });
  counters_.release_all();
  if (state == State::kTracing) {
    activity_.disable();
    activity_.flush(true);
    activity_.settle();
  }
  callbacks_.unsubscribe();
}

}  // namespace warpwise::inject::cupti
