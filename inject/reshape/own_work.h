#pragma once

#include <cerrno>
#include <exception>
#include <utility>

#include "inject/thread_state.h"

namespace warpwise::inject::reshape {

// Runs the library's work on one of the application's threads, unseen by the hooks, and lets no exception or
// errno out. Returns whether it ran to its end.
template <typename Work>
bool as_own_work(Work work) noexcept {
  const int saved_errno = errno;
  const bool was_in_library = std::exchange(thread_state.in_library, true);
  bool has_ended = true;
  try {
    work();
  } catch (const std::exception&) {
    has_ended = false;
  }
  thread_state.in_library = was_in_library;
  errno = saved_errno;
  return has_ended;
}

}  // namespace warpwise::inject::reshape
