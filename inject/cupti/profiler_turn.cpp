#include "inject/cupti/profiler_turn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "inject/core/clock.h"
#include "inject/core/driver.h"

namespace warpwise::inject::cupti {

ProfilerTurn::ProfilerTurn(uint64_t wait_limit_ns) {
  Dl_info library{};
  if (dladdr(driver().driver_get_version.address(), &library) == 0) return;
  file_ = open(library.dli_fname, O_RDONLY | O_CLOEXEC);
  has_come_ =
      wait_for(wait_limit_ns, [&] { return flock(file_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; });
}

ProfilerTurn::~ProfilerTurn() {
  if (file_ < 0) return;
  flock(file_, LOCK_UN);  // a forked child may hold a copy of the descriptor
  close(file_);
}

}  // namespace warpwise::inject::cupti
