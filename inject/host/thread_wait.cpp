// The system is called directly here. A sanitizer or a preloaded library would take these descriptors for the
// application's, which have the same numbers.

#include "inject/host/thread_wait.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <string>
#include <utility>

namespace warpwise::inject {

// The text is "running", or the call's number, its arguments, the stack pointer and the instruction. The
// number is -1 in a page fault.
ThreadWait parse_thread_wait(std::string_view text) {
  if (text.starts_with("running")) return {ThreadWait::kRunning};
  long call = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), call);
  if (error != std::errc()) return {};
  ThreadWait wait{ThreadWait::kBlocked};
  constexpr std::string_view kBeforeArgument = " 0x";
  if (call == SYS_futex && std::string_view(end, text.end()).starts_with(kBeforeArgument))
    std::from_chars(end + kBeforeArgument.size(), text.end(), wait.futex, 16);
  if (const size_t last = text.rfind(kBeforeArgument); last != std::string_view::npos)
    std::from_chars(text.begin() + last + kBeforeArgument.size(), text.end(), wait.instruction, 16);
  return wait;
}

bool leave_shared_descriptors() {
  // The headers of the oldest glibc that is supported have neither.
  constexpr long kCloseRange = 436;
  constexpr unsigned kCloseRangeUnshare = 2;
  return syscall(kCloseRange, 0U, ~0U, kCloseRangeUnshare) == 0;
}

ThreadWait ThreadWaitFile::read(uint32_t thread) {
  if (std::exchange(thread_, thread) != thread) {
    close_file();
    const std::string path = "/proc/self/task/" + std::to_string(thread) + "/syscall";
    descriptor_ = syscall(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY);
  }
  std::array<char, 256> text{};
  const long bytes = descriptor_ < 0 ? 0 : syscall(SYS_pread64, descriptor_, text.data(), text.size(), 0L);
  return bytes <= 0 ? ThreadWait() : parse_thread_wait({text.data(), static_cast<size_t>(bytes)});
}

void ThreadWaitFile::close_file() {
  if (descriptor_ >= 0) syscall(SYS_close, std::exchange(descriptor_, -1));
}

}  // namespace warpwise::inject
