#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "inject/platform/symbols.h"
#include "inject/record/definitions.h"

namespace warpwise::inject {

// The driver's management library, which alone knows which processes use a GPU, and how much memory each
// holds. The toolkit's header for it is optional, so the three functions are declared here.
class Nvml {
 public:
  // For the writer thread. The first call loads the library, which takes tens of milliseconds.
  static void load();
  // Null until then.
  static const Nvml* loaded() { return loaded_; }

  // Those that have a context there. Zero if that is unknown.
  [[nodiscard]] size_t processes_on(const Device& device) const { return list(device).size(); }
  // As nvidia-smi shows it. Empty if that is unknown.
  [[nodiscard]] std::optional<uint64_t> bytes_of_process(const Device& device) const;

 private:
  struct ProcessInfo {
    unsigned pid;
    uint64_t used_bytes;
    unsigned gpu_instance;
    unsigned compute_instance;
  };

  Nvml();
  [[nodiscard]] std::vector<ProcessInfo> list(const Device& device) const;

  static inline std::atomic<const Nvml*> loaded_{nullptr};
  void* library_;
  Import<int()> init_{library_, "nvmlInit_v2"};
  Import<int(const char*, void**)> handle_by_uuid_{library_, "nvmlDeviceGetHandleByUUID"};
  Import<int(void*, unsigned*, ProcessInfo*)> processes_{library_, "nvmlDeviceGetComputeRunningProcesses_v3"};
  bool is_ready_ = init_() == 0;
};

}  // namespace warpwise::inject
