#include "cli/destination.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "proto/frame.h"
#include "text/input_error.h"
#include "text/plain_text.h"

namespace warpwise::cli {
namespace {

namespace fs = std::filesystem;

bool is_trace(const std::string& path) {
  std::error_code ignored;
  std::string start(proto::kMagic.size(), '\0');
  return fs::is_regular_file(path, ignored) && std::ifstream(path).read(start.data(), std::ssize(start)) &&
         start == proto::kMagic;
}

void produce_into(std::ostream& out, const std::string& name,
                  const std::function<void(std::ostream&)>& produce) {
  if (out) produce(out);
  if (!out.flush()) throw InputError("cannot write " + name + ": " + std::strerror(errno));
}

constinit std::atomic<const char*> unfinished_draft{nullptr};

void remove_draft() {
  if (const char* path = unfinished_draft.exchange(nullptr)) unlink(path);
}

// The new file, beside the old. It is removed unless it has been renamed, even if a signal ends the process.
class Draft {
 public:
  explicit Draft(const fs::path& target) : path_(target.string() + ".part" + std::to_string(getpid())) {
    unfinished_draft = path_.c_str();
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU}) {
      if (std::signal(number, remove_and_end) == SIG_IGN) std::signal(number, SIG_IGN);
    }
  }
  ~Draft() { remove_draft(); }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  static void remove_and_end(int number) {
    remove_draft();
    std::signal(number, SIG_DFL);
    std::raise(number);
  }

  std::string path_;
};

}  // namespace

void refuse_to_replace(const std::string& path, std::string_view kind) {
  throw InputError(path + " exists and is not " + std::string(kind) +
                   ". Name another file with -o, or replace it with --force");
}

void exit_for_lack_of_memory() {
  remove_draft();
  std::fputs("warpwise: out of memory\n", stderr);
  std::_Exit(kBadInput);
}

void tell(std::string_view message) { std::cerr << "warpwise: " + printable(message) + '\n'; }

reporter::Terminal terminal_at(int descriptor) {
  reporter::Terminal terminal;
  if (isatty(descriptor) == 0) return terminal;
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col >= 40) terminal.width = size.ws_col;
  const char* no_colour = std::getenv("NO_COLOR");
  const char* kind = std::getenv("TERM");
  terminal.colour =
      (no_colour == nullptr || *no_colour == '\0') && (kind == nullptr || std::strcmp(kind, "dumb") != 0);
  return terminal;
}

Destination::Destination(std::string path, const Words& inputs, bool is_forced) : path_(std::move(path)) {
  if (path_ == "-") return;
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (fs::equivalent(input == "-" ? "/dev/stdin" : input, path_, ignored))
      throw InputError("-o " + path_ + " would overwrite an input");
  }
  if (!is_forced && is_trace(path_)) throw InputError("-o " + path_ + " would overwrite a trace");
}

reporter::Terminal Destination::terminal() const {
  return path_ == "-" ? terminal_at(STDOUT_FILENO) : reporter::Terminal{};
}

void Destination::write(const std::function<void(std::ostream&)>& produce) const {
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file sizes is then an error like a full disk
  if (path_ == "-") return produce_into(std::cout, "the standard output", produce);
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  // /dev/stdout and its like stand for a descriptor, even where that leads to a file.
  if ((fs::exists(status) && !fs::is_regular_file(status)) ||
      (fs::is_symlink(path_, ignored) &&
       (!fs::exists(status) || path_.starts_with("/dev/") || path_.starts_with("/proc/")))) {
    std::ofstream special(path_);
    return produce_into(special, path_, produce);
  }
  const fs::path target = fs::exists(status) ? fs::canonical(path_) : fs::path(path_);
  const Draft draft(target);
  std::ofstream file(draft.path());
  if (fs::exists(status)) fs::permissions(draft.path(), status.permissions(), ignored);
  produce_into(file, path_, produce);
  file.close();
  if (!file) throw InputError("cannot write " + path_ + ": " + std::strerror(errno));
  fs::rename(draft.path(), target);
}

void Destination::write(const std::string& text) const {
  write([&](std::ostream& out) { out << text; });
}

}  // namespace warpwise::cli
