#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "inject/platform/clock.h"
#include "inject/record/definitions.h"

namespace warpwise::inject {

// What the profiler must do before it can measure a launch.
enum class Preparation : uint8_t {
  kNone,
  kResume,      // after its results have been read, with the same or another set of counters
  kRestart,     // after giving the counters back, which CUPTI 12 must do to change the set
  kFirstStart,  // in this process
};

// Shares out the time for which measuring may hold a process: a fixed part, and 2% of the run so far. Nothing
// is known of a kernel before it has run, so a third of it goes to configurations as they appear, and a
// third to those that repeat. The rest is kept for those that turn out costly. Before all that, some is kept
// for one turn of sampling. Any thread may ask it, whether or not that thread has closed the launch gate.
class CounterBudget {
 public:
  // To begin and to end a turn of sampling, as seen on an H100.
  static constexpr uint64_t kSamplingNs = 125 * kMillisecond;
  // The same for a turn that must first check that no other process has the counters.
  static constexpr uint64_t kCheckedSamplingNs = kSamplingNs + 145 * kMillisecond;

  CounterBudget(uint64_t fixed_ns, uint64_t start_ns, bool pays_for_samples = false);

  // Less what is kept for reading the results, for giving the counters back and for sampling.
  [[nodiscard]] uint64_t left_ns(uint64_t now_ns) const;
  // With that of the measurement itself.
  [[nodiscard]] uint64_t cost_ns(Preparation preparation) const;
  // The number of ranges for which the profiler is to have room.
  [[nodiscard]] uint32_t room(uint64_t now_ns) const;
  [[nodiscard]] bool wants(const CounterHistory& history, uint64_t now_ns) const;
  void spend(uint64_t cost_ns) { spent_ns_ += cost_ns; }
  void prepared(Preparation preparation, uint64_t cost_ns, uint64_t now_ns);
  // For how long a turn could wait for an idle GPU. Empty if the budget cannot pay for one.
  [[nodiscard]] std::optional<uint64_t> spare_for_sampling_ns(uint64_t now_ns,
                                                              uint64_t turn_ns = kSamplingNs) const;
  [[nodiscard]] uint64_t kept_ns() const { return kept_ns_; }
  // Between turns. Without this the counters would spend what a later turn needs, as soon as there is any.
  void keep_for_sampling(bool is_needed) { kept_ns_ = is_needed ? kSamplingNs : 0; }
  void began_sampling(uint64_t cost_ns);
  void ended_sampling(uint64_t cost_ns);
  // When new activity records have come.
  void choose_costliest(uint64_t now_ns);

  // These follow a configuration through a launch, its activity record, and a measurement.
  void launched(CounterHistory& history);
  void ran(CounterHistory& history, uint64_t duration_ns);
  void attempted(CounterHistory& history);
  void counted(CounterHistory& history);
  void read(CounterHistory& history, uint64_t duration_ns, bool is_complete);

  [[nodiscard]] uint32_t configurations() const { return configurations_; }
  [[nodiscard]] uint64_t all_gpu_ns() const {
    return std::max(all_traced_ns_.load(), all_projected_ns_.load());
  }

 private:
  [[nodiscard]] uint64_t unspent_ns(uint64_t now_ns) const;
  [[nodiscard]] bool deserves_first(const CounterHistory& history, uint64_t now_ns) const;
  [[nodiscard]] bool has_measured_enough() const;
  [[nodiscard]] bool deserves_next_set(const CounterHistory& history) const;

  const uint64_t fixed_ns_;
  const uint64_t start_ns_;
  std::atomic<uint64_t> spent_ns_{0};
  std::atomic<uint64_t> kept_ns_;  // for sampling
  std::atomic<uint64_t> first_attempts_{0};
  // As seen on an H200, until this process has seen its own.
  std::array<std::atomic<uint64_t>, 4> preparation_ns_ = {0, 35 * kMillisecond, 180 * kMillisecond,
                                                          250 * kMillisecond};
  std::atomic<uint32_t> configurations_{0};
  std::atomic<uint64_t> all_traced_ns_{0};
  std::atomic<uint64_t> unmeasured_ns_{0};  // of that, in configurations that could be measured
  std::atomic<uint64_t> all_projected_ns_{0};
  std::mutex newcomers_mutex_;
  std::vector<CounterHistory*> newcomers_;
  std::vector<CounterHistory*> unmeasured_;  // for choose_costliest alone
};

}  // namespace warpwise::inject
