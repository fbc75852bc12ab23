#pragma once

#include <deque>
#include <unordered_map>

#include "reporter/account/event.h"

namespace warpwise::reporter::account {

// What a process's threads have done since its GPUs were last busy.
class HostHistory {
 public:
  struct Call {
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    uint32_t site_cost = 0;
  };
  struct Thread {
    std::deque<Call> calls;      // in order of their starts
    uint64_t known_from_ns = 0;  // earlier ones were too many to keep
  };
  // A time for which no thread is to blame.
  struct Pause {
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    bool is_held = false;  // by warpwise, or else not recorded
  };

  void add_call(uint32_t thread, const Call& call);
  // Pauses come in order of their starts.
  void add_pause(Pause pause);
  // These too. They are the functions that the driver's thread ran for streams.
  void add_host_function(Call function);
  void forget_before(uint64_t time_ns);

  // Null if it has no call.
  [[nodiscard]] const Thread* thread(uint32_t id) const;
  // Pauses do not overlap.
  [[nodiscard]] const std::deque<Pause>& pauses() const { return pauses_; }
  // Nor do these.
  [[nodiscard]] const std::deque<Call>& host_functions() const { return host_functions_; }
  // How long warpwise has held the program up to a time that is not forgotten, and from then on.
  [[nodiscard]] uint64_t held_before(uint64_t time_ns) const { return held_ns_ - held_after(time_ns); }
  [[nodiscard]] uint64_t held_after(uint64_t time_ns) const;

 private:
  std::unordered_map<uint32_t, Thread> threads_;
  std::deque<Pause> pauses_;
  std::deque<Call> host_functions_;
  uint64_t held_ns_ = 0;
};

}  // namespace warpwise::reporter::account
