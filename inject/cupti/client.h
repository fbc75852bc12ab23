#pragma once

#include "inject/cupti/callbacks.h"

namespace warpwise::inject::cupti {

// The library as CUPTI's one client, from attaching until the end or until another tool takes its place.
// It is never destroyed, and never calls cuptiFinalize, which races with other threads.
class Client {
 public:
  // Throws Unavailable. It calls `register_exit_handler` whenever CUPTI has registered handlers of its own.
  static Client* attach(Features& features, void (*register_exit_handler)());

  // Fetches the records that are ready, and returns whether every direct launch has had its own.
  // With `reads_counters`, it does not wait for a pause in which to read what has been measured.
  bool collect(bool reads_counters = false);
  // Fetches all records, as the process exits.
  void finish();
  // Fetches all records, and goes on tracing.
  void flush();
  // Fetches all records and leaves CUPTI free for another client.
  void detach();
  // For the writer thread, after one of the last three.
  void queue_last_samples() { counters_.sampler().tend(true); }
  // Detaches for a client that is about to come, and lets the recording go on in the light mode.
  void make_way(const std::string& reason);

 private:
  enum class State : uint8_t { kTracing, kDisplaced, kDone };

  Client(const Api& api, Features& features, void (*register_exit_handler)());
  bool is_displaced();
  void yield_to_other_client();

  Api api_;
  Recording& recording_;
  GraphTracing& graph_tracing_;
  Counters counters_;
  Activity activity_;
  Callbacks callbacks_;
  std::atomic<State> state_{State::kTracing};
  std::atomic<bool> is_collecting_{false};
  // Since when records have been outstanding while no buffer has come back.
  uint64_t waiting_since_ns_ = 0;
  uint64_t buffers_when_waiting_began_ = 0;
};

}  // namespace warpwise::inject::cupti
