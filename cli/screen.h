#pragma once

#include <termios.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>

namespace warpwise::cli {

// The whole terminal, for a command that redraws. It is put back as it was, also after Ctrl-C and for Ctrl-Z.
class Screen {
 public:
  Screen();
  ~Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;

  // Leaves out the lines that do not fit.
  static void draw(const std::string& text);
  // Returns false as soon as the user presses q, or a signal asks the command to end.
  bool wait(std::chrono::milliseconds duration);

 private:
  void enter();
  void leave();

  std::optional<termios> settings_;  // as they were; empty if the standard input is no terminal
  sigset_t blocked_before_{};
  int signals_;
};

}  // namespace warpwise::cli
