#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "doctor/probe.h"
#include "proto/events.pb.h"

namespace warpwise::doctor {

// One run of the probe, and what was recorded of it.
struct Trial {
  Probe probe;
  int exit_status = 0;
  wire::Mode mode = wire::MODE_UNKNOWN;
  bool is_whole = false;  // complete, with none lost
  uint64_t launches = 0;
  uint64_t timed_launches = 0;
  uint64_t measured_launches = 0;
  std::vector<std::string> remarks;  // the trace's notes, and why it is incomplete
  std::set<wire::Note::Code> codes;  // of all its notes
  std::string why_not_measured;
  bool has_samples = false;
  std::string why_no_samples;
};

struct Evidence {
  Trial plain;
  std::string library;  // its path
  std::string library_error;
  // Absent if the plain run or the library gave no ground for them.
  std::optional<Trial> full;
  std::optional<Trial> repeated;  // where kernels are to be sampled, which begins only in a loop
  std::optional<Trial> light;
  std::string other_injection;               // CUDA_INJECTION64_PATH, if it is not ours
  std::vector<std::string> other_profilers;  // running on this machine, as "name (pid)"
};

enum class Status : uint8_t { kOk, kWarning, kFailed, kSkipped };

struct Check {
  std::string name;
  Status status = Status::kSkipped;
  std::string detail;
  std::string fix;
};

uint64_t working_gpus(const Probe& probe);
std::vector<Check> diagnose(const Evidence& evidence);

}  // namespace warpwise::doctor
