#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "occupancy/dim3.h"

// What the library and the tuner say to each other. Both come from one build, so this is no contract.
//
// The library connects for each exchange and sends an Offer. The tuner gives Orders, and gets an Answer to
// each; the last is kPass.
namespace warpwise::proto::tuning {

// How one launch is cut up.
struct Candidate {
  Dim3 grid;
  Dim3 block;
  std::optional<uint32_t> carve_out_percent;

  auto operator<=>(const Candidate&) const = default;
  auto fields() { return std::tie(grid, block, carve_out_percent); }
};

// A launch that is about to be made or, with no kernel, a process that has started CUDA.
struct Offer {
  std::string version;
  bool has_other_ranks = false;
  std::string kernel;
  std::string gpu;
  Candidate original;
  uint32_t dynamic_shared_bytes = 0;
  uint64_t launches = 0;  // like this one since the last such offer, this one included
  std::string why_not;    // it cannot be tried

  auto fields() {
    return std::tie(version, has_other_ranks, kernel, gpu, original, dynamic_shared_bytes, launches, why_not);
  }
};

struct Order {
  enum class Kind : uint8_t {
    kPass,      // leave the launch's normal result, and offer none of the next `count` like it
    kDescribe,  // the kernel and its code
    kBegin,     // wait `count` nanoseconds at most for the GPU, save its memory, and run the original
    kTry,       // run the candidate `count` times from the saved state, and compare the result
  };
  Kind kind = Kind::kPass;
  uint64_t count = 0;
  Candidate candidate;
  std::vector<std::string> kernels;  // for a process that has started: those whose launches to offer

  auto fields() { return std::tie(kind, count, candidate, kernels); }
};

struct Description {
  std::string code;  // a hash
  std::vector<std::string> ptx;
  std::string why_no_ptx;
  uint32_t max_threads_per_block = 0;
  uint32_t registers = 0;
  uint32_t static_shared_bytes = 0;
  uint32_t capability = 0;
  uint32_t sms = 0;

  auto fields() {
    return std::tie(code, ptx, why_no_ptx, max_threads_per_block, registers, static_shared_bytes, capability,
                    sms);
  }
};

struct Answer {
  enum class Status : uint8_t {
    kDone,
    kNotThisLaunch,  // a later one may do
    kNotThisKernel,
    kRefused,  // by the driver
    kDiffers,
    kFaulted,  // the process's CUDA context is dead
    kHung,     // the tuner's own conclusion from a silence
  };
  Status status = Status::kDone;
  std::string why;
  std::vector<uint64_t> durations_ns;
  Description description;

  auto fields() { return std::tie(status, why, durations_ns, description); }
};

}  // namespace warpwise::proto::tuning
