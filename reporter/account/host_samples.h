#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "proto/tables.h"

namespace warpwise::reporter::account {

// The samples that fell into idle time in host code.
struct SampledHostCode {
  static constexpr uint32_t kNoStall = UINT32_MAX;

  // The work that had to wait for the sampled code.
  struct Waiting {
    uint32_t stalled = kNoStall;  // in a stall after a loop's warm-up, its site_cost
    uint32_t native_site = 0;     // its site, where a sample has no path of its own

    auto operator<=>(const Waiting&) const = default;
  };
  struct Key {
    wire::HostState state = wire::HOST_UNKNOWN;
    uint32_t site = 0;
    uint32_t gil_holder = 0;
    Waiting waiting;

    auto operator<=>(const Key&) const = default;
  };
  struct Weight {
    uint64_t samples = 0;
    double periods_us = 0;

    Weight& operator+=(const Weight& other) {
      return *this = {samples + other.samples, periods_us + other.periods_us};
    }
  };

  uint64_t covered_ns = 0;  // the host code that ran while its thread was being sampled
  uint64_t torn_samples = 0;
  std::map<Key, Weight> weights;

  SampledHostCode& operator+=(const SampledHostCode& other);
};

// Each thread's samples since the GPUs were last busy.
class SampleLog {
 public:
  // In order of their starts.
  void add(const proto::HostSample& row);
  void forget_before(uint64_t time_ns);

  // The one thread that is being sampled, or 0.
  [[nodiscard]] uint32_t only_thread() const { return threads_.size() == 1 ? threads_.begin()->first : 0; }
  // The thread whose samples begin first, or 0.
  [[nodiscard]] uint32_t first_thread() const;

  struct Found {
    uint64_t covered_ns = 0;
    // The state of over half of the samples, if there are a few, and the site of most of those.
    wire::HostState state = wire::HOST_UNKNOWN;
    uint32_t site = 0;
  };
  // Adds to `totals` the thread's samples whose instants lie between these times.
  Found add_between(uint32_t thread, uint64_t from_ns, uint64_t to_ns, SampledHostCode::Waiting waiting,
                    SampledHostCode& totals) const;

 private:
  struct Thread {
    std::deque<proto::HostSample> rows;
    uint64_t from_ns = 0;
    uint64_t to_ns = 0;
    std::deque<std::pair<uint64_t, uint64_t>> breaks;  // from when to when it was not sampled in between
  };
  std::unordered_map<uint32_t, Thread> threads_;
};

}  // namespace warpwise::reporter::account
