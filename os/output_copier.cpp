#include "os/output_copier.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <system_error>
#include <utility>

namespace warpwise::os {

OutputCopier::OutputCopier() {
  if (pipe2(ends_, O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
}

OutputCopier::~OutputCopier() {
  is_ending_ = true;
  if (thread_.joinable()) thread_.join();
  for (const int end : ends_) close(end);
}

void OutputCopier::start(std::FILE* destination, std::function<void(std::string_view)> listener) {
  close(std::exchange(ends_[1], -1));
  thread_ = std::thread([this, destination, listen = std::move(listener)] {
    // One read empties the pipe. A daemon that the program has left behind may hold it open.
    std::string buffer(size_t{1} << 20, '\0');
    for (bool is_last = false; !is_last;) {
      is_last = is_ending_;
      pollfd readable{ends_[0], POLLIN, 0};
      if (poll(&readable, 1, is_last ? 0 : 20) <= 0) continue;
      const ssize_t count = read(ends_[0], buffer.data(), buffer.size());
      if (count <= 0) return;
      std::fwrite(buffer.data(), 1, count, destination);
      std::fflush(destination);
      listen({buffer.data(), static_cast<size_t>(count)});
    }
  });
}

}  // namespace warpwise::os
