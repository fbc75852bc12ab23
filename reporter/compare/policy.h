#pragma once

#include <set>

#include "reporter/compare/timing.h"
#include "reporter/model/pattern.h"

namespace warpwise::reporter::compare {

// The changes that are shown always, and fail only on request.
inline constexpr std::string_view kOptionalGates[] = {"registers", "shared", "shape"};

// One [[kernel]] table of warpwise.toml.
struct KernelPolicy {
  Pattern pattern;
  bool ignore = false;
  std::optional<double> threshold;
  std::optional<double> min_occupancy;
  std::optional<uint64_t> max_registers;
  std::optional<uint64_t> max_local_bytes;
  std::optional<uint64_t> max_time_ns;        // the median launch
  std::optional<uint64_t> max_total_time_ns;  // all launches of a run
};

// The [step] table.
struct StepPolicy {
  std::optional<double> max_time_ns;
  std::optional<double> max_idle_share;
  std::optional<double> max_copies;
  std::optional<double> max_waits;
};

struct Policy {
  Precision precision;
  double min_share = 0.01;
  std::set<std::string> gates;
  std::vector<KernelPolicy> kernels;
  std::vector<Pattern> collectives;
  StepPolicy step;
  std::optional<uint64_t> max_peak_bytes;
  std::optional<uint64_t> max_growth_bytes;  // in a step

  [[nodiscard]] bool ignores(const KernelName& name) const;
  // The last table that matches and has one wins.
  [[nodiscard]] double threshold_for(const KernelName& name) const;
};

// Throws InputError, with the line, at a key or a value that is wrong.
Policy read_policy(const std::string& path);

}  // namespace warpwise::reporter::compare
