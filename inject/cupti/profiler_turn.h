#pragma once

#include <cstdint>

namespace warpwise::inject::cupti {

// Where several processes start CUPTI's profiler at once, their kernels can fail with
// CUDA_ERROR_LAUNCH_FAILED. So they take turns, by an advisory lock on the driver's library, which all of
// them can open and which needs no cleaning up.
class ProfilerTurn {
 public:
  explicit ProfilerTurn(uint64_t wait_limit_ns);
  ~ProfilerTurn();
  ProfilerTurn(const ProfilerTurn&) = delete;
  ProfilerTurn& operator=(const ProfilerTurn&) = delete;

  // Also true where the file cannot be locked at all.
  [[nodiscard]] bool has_come() const { return has_come_; }

 private:
  int file_ = -1;
  bool has_come_ = true;
};

}  // namespace warpwise::inject::cupti
