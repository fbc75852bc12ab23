#include "cli/input_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "os/output_file.h"
#include "text/input_error.h"

namespace warpwise::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStandardInput = "/dev/stdin";
constexpr uint64_t kMaxPipeBytes = uint64_t{4} << 30;

// Returns the copy's descriptor.
int copy_of(const std::string& path) {
  const auto fail = [&](const char* what) {
    throw InputError(fmt::format("cannot {} {}: {}", what, path, std::strerror(errno)));
  };
  const int source = path == kStandardInput ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (source < 0) fail("read");
  std::string name = fs::temp_directory_path() / "warpwise-XXXXXX";
  const int copy = mkostemp(name.data(), O_CLOEXEC);
  if (copy < 0) fail("make a temporary copy of");
  unlink(name.c_str());
  std::string buffer(size_t{1} << 16, '\0');
  uint64_t total = 0;
  for (ssize_t size = 0; (size = read(source, buffer.data(), buffer.size())) != 0; total += size) {
    if (size < 0) fail("read");
    if (total > kMaxPipeBytes) throw InputError(path + " is over the limit of 4 GiB for a pipe; name a file");
    if (!os::reserve_room(copy, total + size) ||
        !os::write_all(copy, {buffer.data(), static_cast<size_t>(size)}))
      fail("make a temporary copy of");
  }
  close(source);
  return copy;
}

}  // namespace

Words as_streams(Words names) {
  if (std::ranges::count(names, "-") > 1) throw InputError("the standard input can be read only once");
  std::ranges::replace(names, "-", kStandardInput);
  return names;
}

std::string as_file(const std::string& name) {
  std::string path = as_streams({name}).front();
  std::error_code ignored;
  if (!fs::is_fifo(path, ignored) && !fs::is_socket(path, ignored)) return path;
  const int copy = copy_of(path);
  if (path != kStandardInput) return fmt::format("/dev/fd/{}", copy);
  dup2(copy, STDIN_FILENO);
  close(copy);
  return path;
}

Words as_files(Words names) {
  names = as_streams(std::move(names));
  std::ranges::transform(names, names.begin(), as_file);
  return names;
}

Words as_recordings(Words names, const reporter::Window& window) {
  return window.is_whole() ? as_streams(std::move(names)) : as_files(std::move(names));
}

CheckedPlan checked_plan(const std::string& name) {
  const fs::path path = as_file(name);
  CheckedPlan checked{formats::read_plan(path), fs::absolute(path)};
  if (path == kStandardInput || path.parent_path() == "/dev/fd")
    checked.path =
        fmt::format("/proc/{}/fd/{}", getpid(), path == kStandardInput ? "0" : path.filename().string());
  return checked;
}

}  // namespace warpwise::cli
