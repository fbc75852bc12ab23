#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "reporter/account/usages.h"

namespace warpwise::reporter::account {

// Had a call not blocked, the host would have been ahead by the time that it spent there, and could have kept
// the GPU busy for that long. So that much of the idle time that follows is put down to the call.
class BlockingCalls {
 public:
  void add(uint32_t usage, uint64_t start_ns, uint64_t end_ns) {
    if (pending_.size() == kMaxPending) pending_.pop_front();
    pending_.push_back({usage, end_ns - start_ns, end_ns});
  }

  // Before the gap that ends with work submitted at this time.
  void reach(uint64_t call_ns) {
    for (; !pending_.empty() && pending_.front().end_ns <= call_ns; pending_.pop_front())
      begin(pending_.front());
  }
  void note_kernel() { has_new_kernels_ = true; }

  // The call that emptied the GPU, while there is any lead left.
  [[nodiscard]] std::optional<uint32_t> blamed() const {
    return lead_ns_ > 0 ? std::optional(usage_) : std::nullopt;
  }
  void shorten_lead(uint64_t by_ns) { lead_ns_ -= std::min(lead_ns_, by_ns); }
  void add_idle(Usages& usages, uint64_t idle_ns) {
    const uint64_t used_ns = std::min(idle_ns, lead_ns_);
    if (used_ns > 0) usages.add(usage_, &Cost::after_ns, used_ns);
    lead_ns_ -= used_ns;
  }

 private:
  static constexpr size_t kMaxPending = size_t{1} << 16;

  struct Call {
    uint32_t usage = 0;
    uint64_t duration_ns = 0;
    uint64_t end_ns = 0;
  };

  // A short call after a long one adds to its lead. Once it comes round again, the long one was not of this
  // loop.
  void begin(const Call& call) {
    const bool follows_kernels = std::exchange(has_new_kernels_, false);
    if (call.usage >= turn_seen_.size()) turn_seen_.resize(call.usage + 1);
    if (call.duration_ns >= lead_ns_ || (follows_kernels && turn_seen_[call.usage] == turn_)) {
      usage_ = call.usage;
      ++turn_;
      if (follows_kernels) lead_ns_ = 0;
    }
    lead_ns_ += call.duration_ns;
    turn_seen_[call.usage] = turn_;
  }

  std::deque<Call> pending_;
  uint32_t usage_ = 0;
  uint64_t lead_ns_ = 0;
  bool has_new_kernels_ = false;
  uint64_t turn_ = 1;                // rises whenever `usage_` is set
  std::vector<uint64_t> turn_seen_;  // by usage
};

}  // namespace warpwise::reporter::account
