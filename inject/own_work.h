#pragma once

#include <cerrno>
#include <exception>
#include <utility>

#include "inject/thread_state.h"

namespace warpwise::inject {

// Runs the library's work on one of the application's threads, unseen by the hooks, and lets no exception or
// errno out. Returns whether it ran to its end.
template <typename Work, typename OnFailure>
bool as_own_work(Work work, OnFailure on_failure) noexcept {
  int& error_number = errno;
  const int saved_error_number = error_number;
  const bool was_in_library = std::exchange(thread_state.in_library, true);
  bool has_ended = true;
  try {
    work();
  } catch (const std::exception& error) {
    has_ended = false;
    on_failure(error.what());
  }
  thread_state.in_library = was_in_library;
  error_number = saved_error_number;
  return has_ended;
}

template <typename Work>
bool as_own_work(Work work) noexcept {
  return as_own_work(work, [](const char* /*what*/) {});
}

}  // namespace warpwise::inject
