#include "os/output_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "text/parse.h"

namespace warpwise::os {
namespace {

bool is_regular(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

// `is_claimed` holds a shared lock for a moment, which must not pass for a writer's.
bool is_locked_by_writer(int descriptor) {
  constexpr int kMostAttempts = 1000;
  for (int attempt = 0; flock(descriptor, LOCK_EX | LOCK_NB) != 0; ++attempt) {
    // Some cluster file systems have no locks. Only a lock that someone holds is a reason to stop.
    if (errno != EWOULDBLOCK) return false;
    if (attempt == kMostAttempts || flock(descriptor, LOCK_SH | LOCK_NB) != 0) return true;
    flock(descriptor, LOCK_UN);
    usleep(100);
  }
  return false;
}

int claim_with(const std::string& path, int flags) {
  // Without O_NONBLOCK, opening a pipe that nobody reads would wait for ever.
  const int descriptor =
      open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | flags, S_IRUSR | S_IWUSR);
  if (descriptor < 0) return -1;
  fcntl(descriptor, F_SETFL, 0);
  if (is_regular(descriptor) && is_locked_by_writer(descriptor)) {
    close(descriptor);
    errno = EWOULDBLOCK;
    return -1;
  }
  return descriptor;
}

}  // namespace

int claim_file(const std::string& path) { return claim_with(path, 0); }
int claim_new_file(const std::string& path) { return claim_with(path, O_EXCL); }

bool is_claimed(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool is_locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(descriptor);
  return is_locked;
}

bool is_empty_or_starts_with(const std::string& path, std::span<const std::string_view> magics) {
  return std::ranges::any_of(magics,
                             [&](std::string_view magic) { return is_empty_or_starts_with(path, magic); });
}

bool is_empty_or_starts_with(const std::string& path, std::string_view magic) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return true;
  std::string start(magic.size(), '\0');
  const auto size = std::ifstream(path).read(start.data(), std::ssize(start)).gcount();
  return size > 0 && magic.starts_with(start.substr(0, size));
}

bool clear_file(int descriptor) {
  if (!is_regular(descriptor)) return true;
  // That fails for another user's file, and on file systems with no modes.
  fchmod(descriptor, S_IRUSR | S_IWUSR);
  return ftruncate(descriptor, 0) == 0;
}

bool reserve_room(int descriptor, uint64_t size) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
      size <= static_cast<uint64_t>(status.st_size))
    return true;
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  return fallocate(descriptor, FALLOC_FL_KEEP_SIZE, status.st_size,
                   static_cast<off_t>(size) - status.st_size) == 0 ||
         (errno != ENOSPC && errno != EDQUOT);
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

std::optional<uint32_t> job_rank(const std::function<const char*(const char*)>& environment) {
  // The innermost launcher comes first: the workers of a torchrun under srun all inherit one SLURM_PROCID.
  for (const char* name : {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"}) {
    const char* text = environment(name);
    if (text == nullptr) continue;
    if (const auto rank = parse_number<uint32_t>(text)) return rank;
  }
  return std::nullopt;
}

std::string literal_pattern(std::string_view path) {
  std::string pattern;
  for (const char letter : path) pattern.append(letter == '%' ? 2 : 1, letter);
  return pattern;
}

std::string expand_path(std::string_view pattern, int context) {
  std::string path;
  while (!pattern.empty()) {
    size_t taken = 2;
    if (pattern.starts_with("%p")) {
      path += std::to_string(getpid());
    } else if (pattern.starts_with("%h")) {
      path += host_name();
    } else if (pattern.starts_with("%r")) {
      path += std::to_string(job_rank(std::getenv).value_or(0));
    } else if (pattern.starts_with("%d") && context >= 0) {
      path += std::to_string(context);
    } else {
      path += pattern.front();
      taken = pattern.starts_with("%%") ? 2 : 1;
    }
    pattern.remove_prefix(taken);
  }
  return path;
}

}  // namespace warpwise::os
