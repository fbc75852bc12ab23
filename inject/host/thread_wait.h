#pragma once

#include <cstdint>
#include <string_view>

// Whether a thread runs or is blocked, as /proc/self/task/ID/syscall says. Asking does not disturb it.
namespace warpwise::inject {

struct ThreadWait {
  enum Kind : uint8_t { kUnknown, kRunning, kBlocked };
  Kind kind = kUnknown;       // a thread that waits only for a core is running
  uintptr_t futex = 0;        // on which it is blocked, if any
  uintptr_t instruction = 0;  // at which it is blocked
};
ThreadWait parse_thread_wait(std::string_view text);

// Gives the calling thread an empty table of descriptors of its own, so that what it opens takes no number
// from the application. Returns false where the system cannot, as before Linux 5.9.
bool leave_shared_descriptors();

// Keeps that file open for one thread at a time. It needs leave_shared_descriptors().
class ThreadWaitFile {
 public:
  ThreadWaitFile() = default;
  ~ThreadWaitFile() { close_file(); }
  ThreadWaitFile(const ThreadWaitFile&) = delete;
  ThreadWaitFile& operator=(const ThreadWaitFile&) = delete;

  ThreadWait read(uint32_t thread);

 private:
  void close_file();

  uint32_t thread_ = 0;
  long descriptor_ = -1;
};

}  // namespace warpwise::inject
