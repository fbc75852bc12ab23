#pragma once

#include <optional>
#include <string>

#include "inject/platform/clock.h"

namespace warpwise::inject {

// What the user has asked of the recording.
struct Settings {
  std::string collector;
  std::string output_pattern;  // for when there is no collector to reach
  bool writes_trace = true;
  bool announces_trace = false;  // nobody named the file, so the user must be told where it is
  bool writes_log = false;       // the classic CUDA_PROFILE one

  bool light = false;
  bool samples_graphs = false;
  bool records_memory = true;
  bool samples_host = true;
  bool samples_by_signal = false;
  std::string cupti_path;
  std::string other_injection;                      // another tool's library in CUDA_INJECTION64_PATH
  std::optional<bool> counters;                     // empty: on, where that is safe
  uint64_t counter_budget_ns = 700 * kMillisecond;  // beside a share of the run
  bool has_other_ranks = false;
  std::optional<uint32_t> rank;

  bool capture_range = false;
  uint64_t from_ns = 0;
  uint64_t until_ns = UINT64_MAX;

  size_t buffer_bytes = size_t{64} << 20;
};

}  // namespace warpwise::inject
