#pragma once

#include <map>
#include <mutex>
#include <set>

#include "inject/platform/clock.h"
#include "inject/record/definitions.h"

namespace warpwise::inject::cupti {

// Knows whether other processes use a GPU. When a kernel of one of them faults, the driver recovers the GPU,
// and the context that has the range profiler enabled then fails with CUDA_ERROR_LAUNCH_FAILED (Xid 38).
// Other contexts survive, and so does one that samples.
class GpuSharing {
 public:
  // A GPU counts as shared for this long after another process was seen, since the next may soon follow.
  static constexpr uint64_t kSharedForNs = 10 * kSecond;

  // Whether this process has the GPU to itself, as far as NVML can tell. If so, the GPU is watched.
  bool is_alone_on(const Device& device);
  // Whether another process has come to a GPU that is watched.
  bool has_new_process();
  void stop_watching();

 private:
  struct Answer {
    bool is_shared = false;
    uint64_t until_ns = 0;
  };

  bool is_shared(const Device& device);

  std::mutex mutex_;
  std::map<const Device*, Answer> answers_;
  std::set<const Device*> watched_;
};

}  // namespace warpwise::inject::cupti
