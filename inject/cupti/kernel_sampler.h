#pragma once

#include "inject/cupti/pc_sampler.h"
#include "inject/samples/sampling_turns.h"

namespace warpwise::inject::cupti {

// Samples inside the kernels of one context at a time. Counters owns the hardware, and lends it for each
// turn.
class KernelSampler {
 public:
  KernelSampler(const Api& api, Recording& recording);

  SamplingTurns& turns() { return turns_; }
  [[nodiscard]] const SamplingTurns& turns() const { return turns_; }
  SampleResolver& resolver() { return resolver_; }
  [[nodiscard]] bool is_on() const { return on_; }
  [[nodiscard]] bool has_sampled() const { return samples_ > 0; }
  // Whether costly kernels have too few samples.
  [[nodiscard]] bool needs_turn() const { return on_ && !has_enough_; }
  // Null between turns.
  [[nodiscard]] CUcontext context() const { return context_; }
  // Says why kernels may lack samples, if any were to be taken.
  void note_none(const std::string& reason, wire::Note::Code code = wire::Note::OTHER_CAUSE);
  // An empty reason is not noted.
  void turn_off(const std::string& reason, wire::Note::Code code = wire::Note::OTHER_CAUSE);

  // These are for a thread that has closed the gate, with the context current. The last two need an idle GPU.
  bool has_memory();
  void start(const PcSampler::Target& target, uint64_t gpu_ns_so_far);
  // Returns whether the hardware is free again.
  bool stop();
  // For when CUPTI can no longer be asked to stop.
  void abandon();

  // For the writer thread, between try_begin_flush and end_flush.
  void take();
  // For a thread whose launch call took that time. A launch waits for a lock of CUPTI's while `take` runs.
  void record_hold_of_launch(uint64_t call_ns, uint64_t end_ns);
  // For the writer thread: resolves the samples, and finds whether they are enough.
  void tend(bool is_last);
  // For how long the turn should have been over, if it should. Unless the budget can pay for coming back, it
  // goes on for the kernels that may still follow.
  [[nodiscard]] std::optional<uint64_t> overdue_ns(bool can_come_back, bool has_many_threads);

 private:
  void add(PcSampler::Taken taken);
  void review();

  const Api& api_;
  Recording& recording_;
  SamplingTurns turns_;
  SampleResolver resolver_;
  std::unique_ptr<PcSampler> sampler_;
  std::atomic<CUcontext> context_{nullptr};
  std::atomic<bool> on_{true};
  std::atomic<bool> must_stop_{false};
  std::atomic<bool> has_enough_{false};
  std::atomic<uint64_t> samples_{0};
  std::atomic<uint64_t> dropped_{0};
  std::atomic<uint64_t> unplaced_{0};
  std::atomic<uint64_t> over_since_ns_{0};
  // When the last `take` ran. It has no end while it runs.
  std::atomic<uint64_t> taken_from_ns_{0};
  std::atomic<uint64_t> taken_until_ns_{0};

  // The writer thread's.
  Catalog::Cursor cursor_;
  std::vector<const Configuration*> configurations_;
  uint64_t reviewed_ns_ = 0;
  uint64_t queued_ns_ = 0;
};

}  // namespace warpwise::inject::cupti
