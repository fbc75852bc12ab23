#pragma once

#include <map>

#include "reporter/model/summary.h"

namespace warpwise::reporter {

// The last seconds of a recording that may still be running.
struct Latest {
  struct Process {
    std::string label;  // as in GpuTime
    bool has_ended = false;
    uint64_t last_work_ns = 0;                // when that ended; 0 if there is none in those seconds
    std::map<uint32_t, uint64_t> live_bytes;  // by the GPU's ordinal; empty if unknown
  };

  Summary summary;
  std::vector<Process> processes;
  uint64_t span_ns = 0;
  bool is_one_job = false;  // It has several ranks, and none of them twice.
};

}  // namespace warpwise::reporter
