#pragma once

#include <map>

#include "inject/cupti/initialised_profiler.h"
#include "inject/samples/sample_resolver.h"

namespace warpwise::inject::cupti {

// Has the SMs of one context sample their warps, which serialises nothing. CUPTI places a sample only in a
// kernel that it has seen launched while sampling. Stopping waits for all of the context's work, and no range
// profiler may be enabled meanwhile. Failures throw Unavailable.
class PcSampler {
 public:
  struct Taken {
    std::vector<InstructionSamples> samples;
    uint64_t all = 0;  // with those that were dropped, and those that CUPTI found in no kernel
    uint64_t dropped = 0;
    uint64_t unplaced = 0;
    bool has_overflowed = false;  // It gives no more, until it is started again.
    bool lacks_instructions = false;
  };

  struct Target {
    CUcontext context = nullptr;
    uint32_t ordinal = 0;
    bool has_just_had_counters = false;
  };

  // If another process has the GPU's counters, a start fails, can crash, and ends with CUPTI shutting itself
  // down. So this first checks that they are free, unless the caller has only just given them back.
  PcSampler(const Api& api, const Target& target, uint32_t period);
  ~PcSampler();
  PcSampler(const PcSampler&) = delete;
  PcSampler& operator=(const PcSampler&) = delete;

  // What CUPTI has read from the GPU so far. It does not wait for the GPU.
  Taken take();
  // Returns the rest.
  Taken stop();
  // Whether it has failed to stop, and so keeps the hardware.
  [[nodiscard]] bool is_stuck() const { return is_stuck_; }

  static uint64_t checksum(const Api& api, std::string_view cubin);

 private:
  struct Reason {
    wire::Stall stall = wire::STALL_OTHER;
    bool is_not_issued = false;  // It counts a part of the samples of another reason.
  };
  void choose_reasons();
  void configure(uint32_t period);
  CUptiResult disable();
  void add(const CUpti_PCSamplingData& data, Taken& taken) const;

  const Api& api_;
  CUcontext context_;
  InitialisedProfiler initialised_;
  bool is_enabled_ = false;
  bool is_stuck_ = false;
  std::map<uint32_t, Reason> reasons_;   // by CUPTI's index
  CUpti_PCSamplingData* own_ = nullptr;  // CUPTI's, which also gets what is left at the end
  CUpti_PCSamplingData* taken_ = nullptr;
};

}  // namespace warpwise::inject::cupti
