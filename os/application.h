#pragma once

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <system_error>

#include "os/environment.h"

namespace warpwise::os {

// The exit status for a failure of warpwise itself, as env(1) has it.
inline constexpr int kOwnFailure = 125;

// The program could not be started.
class StartError : public std::system_error {
 public:
  using std::system_error::system_error;
  // As a shell and env(1) give it.
  [[nodiscard]] int exit_status() const { return code() == std::errc::no_such_file_or_directory ? 127 : 126; }
};

struct Ending {
  int status = 0;  // 128 plus the signal, if there was one
  int signal = 0;
};

// Runs the user's program with the streams, signal mask and signal dispositions that warpwise was given.
// Make it before any thread: from then on signals wait for `wait`, which passes them on.
class Application {
 public:
  Application();

  // Throws StartError. No other thread may be running. Each program finds a file on stdin where the first
  // did.
  void start(const Words& command, const Words& environment, int output = STDOUT_FILENO,
             int errors = STDERR_FILENO);
  Ending wait();
  // Empty if it still runs at the deadline.
  std::optional<Ending> wait_until(std::chrono::system_clock::time_point deadline);
  // If someone has asked, by a signal, for all this to stop: how to end.
  std::optional<Ending> interruption();
  // After an interruption. It gives the program a moment to end, and then kills it.
  void stop();
  // Asks the program to end, and then stops it. Returns whether it was running.
  bool terminate();
  [[nodiscard]] static bool reads_pipe();

  // Ends warpwise as the program ended, so that a shell's loop still stops at Ctrl-C.
  static int exit_like(Ending ending);

 private:
  // Passes on the next signal, if one comes in time.
  bool take_signal(std::chrono::nanoseconds timeout);

  sigset_t awaited_{};
  sigset_t given_mask_{};
  struct sigaction given_child_action_ {};
  pid_t pid_ = 0;  // while it runs
  int interrupting_signal_ = 0;
  off_t input_start_;
};

}  // namespace warpwise::os
