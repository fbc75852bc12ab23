#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "inject/clock.h"
#include "proto/profile_log_options.h"

namespace warpwise::inject {

struct LogSettings {
  std::string path_pattern;
  proto::LogOptions options;
};

struct Settings {
  std::string collector;
  std::string output_pattern;  // for when there is no collector to reach
  bool writes_trace = true;
  bool announces_trace = false;  // nobody named the file, so the user must be told where it is
  std::optional<LogSettings> log;

  bool light = false;
  std::string cupti_path;
  std::string other_injection;   // another tool's library in CUDA_INJECTION64_PATH
  std::optional<bool> counters;  // empty: on, unless measuring could deadlock
  uint64_t counter_budget_ns = 6 * kSecond;
  bool has_other_ranks = false;
  std::optional<uint32_t> rank;

  bool capture_range = false;
  uint64_t from_ns = 0;
  uint64_t until_ns = UINT64_MAX;

  size_t buffer_bytes = size_t{64} << 20;
  std::vector<std::string> complaints;  // about values that were ignored
};

using Environment = std::function<const char*(const char*)>;
Settings read_settings(const Environment& environment, uint64_t start_ns);

}  // namespace warpwise::inject
