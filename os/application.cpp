#include "os/application.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <utility>

namespace warpwise::os {
namespace {

using namespace std::chrono_literals;

std::vector<char*> pointers_to(const Words& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Application::Application() : input_start_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {
  sigemptyset(&awaited_);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU})
    sigaddset(&awaited_, number);
  sigset_t blocked = awaited_;
  // A closed stderr or a full quota is an error to report, and no reason to die before the application.
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &blocked, &given_mask_);
  // An ignored SIGCHLD would discard the exit status.
  const struct sigaction usual {};
  sigaction(SIGCHLD, &usual, &given_child_action_);
}

void Application::start(const Words& command, const Words& environment, int output, int errors) {
  const std::vector<char*> words = pointers_to(command);
  const std::vector<char*> variables = pointers_to(environment);
  if (input_start_ >= 0) lseek(STDIN_FILENO, input_start_, SEEK_SET);
  int exec_error[2];
  if (pipe2(exec_error, O_CLOEXEC) != 0 || (pid_ = fork()) < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (pid_ == 0) {
    sigaction(SIGCHLD, &given_child_action_, nullptr);
    pthread_sigmask(SIG_SETMASK, &given_mask_, nullptr);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    execvpe(words[0], words.data(), variables.data());
    const int error = errno;
    _exit(write(exec_error[1], &error, sizeof error) > 0 ? 126 : kOwnFailure);
  }
  close(exec_error[1]);
  int error = 0;
  const bool failed = read(exec_error[0], &error, sizeof error) > 0;
  close(exec_error[0]);
  if (!failed) return;
  waitpid(std::exchange(pid_, 0), nullptr, 0);
  throw StartError(error, std::generic_category(), "cannot run " + command.front());
}

Ending Application::wait() {
  while (true) {
    if (const auto ending = wait_until(std::chrono::system_clock::now() + 1h)) return *ending;
  }
}

bool Application::take_signal(std::chrono::nanoseconds timeout) {
  const timespec limit{timeout / 1s, (timeout % 1s).count()};
  siginfo_t signal{};
  if (sigtimedwait(&awaited_, &signal, &limit) < 0) return false;
  if (signal.si_signo == SIGCHLD) return true;
  if (signal.si_signo != SIGUSR1 && signal.si_signo != SIGUSR2) interrupting_signal_ = signal.si_signo;
  // The terminal's keys signal the whole foreground group, so the application has those already.
  const bool from_keyboard =
      signal.si_code == SI_KERNEL && (signal.si_signo == SIGINT || signal.si_signo == SIGQUIT);
  if (pid_ > 0 && !from_keyboard && signal.si_pid != pid_) kill(pid_, signal.si_signo);
  return true;
}

std::optional<Ending> Application::wait_until(std::chrono::system_clock::time_point deadline) {
  while (true) {
    if (int status = 0; waitpid(pid_, &status, WNOHANG) == pid_) {
      pid_ = 0;
      return WIFSIGNALED(status) ? Ending{128 + WTERMSIG(status), WTERMSIG(status)}
                                 : Ending{WEXITSTATUS(status)};
    }
    const std::chrono::nanoseconds left = deadline - std::chrono::system_clock::now();
    if (!take_signal(std::max(left, 0ns)) && left <= 0ns) return std::nullopt;
  }
}

std::optional<Ending> Application::interruption() {
  while (take_signal(0ns)) {
  }
  if (interrupting_signal_ == 0) return std::nullopt;
  return Ending{128 + interrupting_signal_, interrupting_signal_};
}

void Application::stop() {
  if (pid_ <= 0 || wait_until(std::chrono::system_clock::now() + 2s)) return;
  kill(pid_, SIGKILL);
  wait();
}

bool Application::terminate() {
  if (pid_ <= 0) return false;
  kill(pid_, SIGTERM);
  stop();
  return true;
}

bool Application::reads_pipe() {
  struct stat status {};
  return fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

int Application::exit_like(Ending ending) {
  if (ending.signal == 0) return ending.status;
  // A core file of warpwise could replace the application's.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(ending.signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, ending.signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(ending.signal);
  return ending.status;
}

}  // namespace warpwise::os
