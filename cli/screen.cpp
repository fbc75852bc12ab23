#include "cli/screen.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <sstream>

#include "os/output_file.h"

namespace warpwise::cli {

Screen::Screen() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, &blocked_before_);
  signals_ = signalfd(-1, &signals, SFD_CLOEXEC);
  if (termios settings{}; tcgetattr(STDIN_FILENO, &settings) == 0) settings_ = settings;
  enter();
}

Screen::~Screen() {
  leave();
  close(signals_);
  pthread_sigmask(SIG_SETMASK, &blocked_before_, nullptr);
}

void Screen::enter() {
  if (settings_) {
    termios keys = *settings_;
    keys.c_lflag &= ~(ICANON | ECHO);
    tcsetattr(STDIN_FILENO, TCSANOW, &keys);
  }
  // The second screen, with no cursor and no wrapping.
  os::write_all(STDOUT_FILENO, "\x1b[?1049h\x1b[?25l\x1b[?7l");
}

void Screen::leave() {
  os::write_all(STDOUT_FILENO, "\x1b[?7h\x1b[?25h\x1b[?1049l");
  if (settings_) tcsetattr(STDIN_FILENO, TCSANOW, &*settings_);
}

void Screen::draw(const std::string& text) {
  winsize size{};
  int rows = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : INT32_MAX;
  std::string shown = "\x1b[H";
  std::istringstream lines(text);
  for (std::string line; --rows > 0 && std::getline(lines, line);) shown += "\x1b[2K" + line + '\n';
  os::write_all(STDOUT_FILENO, shown + "\x1b[Jq quits");
}

bool Screen::wait(std::chrono::milliseconds duration) {
  std::array<pollfd, 2> events{{{signals_, POLLIN, 0}, {settings_ ? STDIN_FILENO : -1, POLLIN, 0}}};
  if (poll(events.data(), events.size(), static_cast<int>(duration.count())) <= 0) return true;
  if (events[0].revents == 0) {
    std::array<char, 64> keys{};
    const ssize_t count = read(STDIN_FILENO, keys.data(), keys.size());
    return count > 0 && std::string_view(keys.data(), count).find_first_of("qQ") == std::string_view::npos;
  }
  signalfd_siginfo signal{};
  if (read(signals_, &signal, sizeof signal) <= 0) return false;
  if (signal.ssi_signo == SIGTSTP) {
    leave();
    raise(SIGSTOP);
    enter();
  }
  return signal.ssi_signo == SIGTSTP || signal.ssi_signo == SIGWINCH;
}

}  // namespace warpwise::cli
