#include "cli/destination.h"

#include <sys/ioctl.h>
#include <unistd.h>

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

}  // namespace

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

Destination::Destination(std::string path, const Words& inputs) : path_(std::move(path)) {
  if (path_ == "-") return;
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (fs::equivalent(input, path_, ignored)) throw InputError("-o " + path_ + " would overwrite an input");
  }
  if (is_trace(path_)) throw InputError("-o " + path_ + " would overwrite a trace");
}

reporter::Terminal Destination::terminal() const {
  return path_ == "-" ? terminal_at(STDOUT_FILENO) : reporter::Terminal{};
}

void Destination::write(const std::function<void(std::ostream&)>& produce) const {
  if (path_ == "-") return produce_into(std::cout, "the standard output", produce);
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path_, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    std::ofstream special(path_);
    return produce_into(special, path_, produce);
  }
  const std::string draft = path_ + ".part" + std::to_string(getpid());
  try {
    std::ofstream file(draft);
    if (fs::exists(status)) fs::permissions(draft, status.permissions(), ignored);
    produce_into(file, path_, produce);
    fs::rename(draft, path_);
  } catch (...) {
    fs::remove(draft, ignored);
    throw;
  }
}

void Destination::write(const std::string& text) const {
  write([&](std::ostream& out) { out << text; });
}

}  // namespace warpwise::cli
