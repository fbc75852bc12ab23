#pragma once

#include <cstdint>
#include <optional>

struct perf_event_mmap_page;

// Two ways to find the instruction that another thread of this process runs. Each gives nothing if the thread
// stays off its core, or in the kernel, for a fraction of a millisecond.
namespace warpwise::inject {

struct RunningAt {
  uintptr_t address = 0;
  uint64_t time_ns = 0;
};

// Has Linux's perf events take one sample, which the thread cannot notice. It serves one thread at a time,
// and needs leave_shared_descriptors().
class PerfProbe {
 public:
  PerfProbe() = default;
  ~PerfProbe() { close_event(); }
  PerfProbe(const PerfProbe&) = delete;
  PerfProbe& operator=(const PerfProbe&) = delete;

  // Returns whether the system allows it.
  bool attach(uint32_t thread);
  std::optional<RunningAt> read();

 private:
  std::optional<RunningAt> take_sample();
  void close_event();

  uint32_t thread_ = 0;
  long descriptor_ = -1;
  perf_event_mmap_page* ring_ = nullptr;
  bool is_armed_ = false;  // the event may still take the sample that was last asked for
};

// Sends SIGURG, which can make a system call of the thread fail with EINTR. It gives nothing if the program
// has a handler of its own. Only one thread may call this.
std::optional<RunningAt> read_by_signal(uint32_t thread);

}  // namespace warpwise::inject
