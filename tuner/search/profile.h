#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/offered_launch.h"

namespace warpwise::tuner {

// One launch configuration in a recorded run.
struct Observed {
  std::string kernel;  // mangled
  std::string gpu;
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_shared_bytes = 0;
  uint64_t launches = 0;
  uint64_t total_ns = 0;
  std::string source;
  std::string library;                // empty for the user's own kernel
  std::optional<uint32_t> plan_rule;  // from 1, if the code of a recompiled rule ran
  std::string bottleneck;             // in words, where the survey found one
  double headroom = 1;                // how much other code can help with that, from 0 to 1
};

// What the tuner needs to know of a whole run.
struct Profile {
  std::vector<Observed> configurations;  // those that could be timed
  uint64_t gpu_ns = 0;
  uint64_t wall_ns = 0;
  bool has_many_streams = false;         // so that a kernel could wait for a later one
  std::vector<SurveyedLaunch> surveyed;  // of the survey alone
};

}  // namespace warpwise::tuner
