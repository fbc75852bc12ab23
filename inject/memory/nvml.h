#pragma once

#include <optional>

#include "inject/platform/symbols.h"
#include "inject/record/definitions.h"

namespace warpwise::inject {

// The driver's management library, which alone knows how much memory one process holds. The toolkit's header
// for it is optional, so the three functions are declared here.
class Nvml {
 public:
  // It loads the library, which takes tens of milliseconds.
  Nvml();

  // As nvidia-smi shows it. Empty if that is unknown.
  [[nodiscard]] std::optional<uint64_t> bytes_of_process(const Device& device) const;

 private:
  struct ProcessInfo {
    unsigned pid;
    uint64_t used_bytes;
    unsigned gpu_instance;
    unsigned compute_instance;
  };

  void* library_;
  Import<int()> init_{library_, "nvmlInit_v2"};
  Import<int(const char*, void**)> handle_by_uuid_{library_, "nvmlDeviceGetHandleByUUID"};
  Import<int(void*, unsigned*, ProcessInfo*)> processes_{library_, "nvmlDeviceGetComputeRunningProcesses_v3"};
  bool is_ready_ = init_() == 0;
};

}  // namespace warpwise::inject
