#include "os/child_jobs.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <system_error>
#include <thread>
#include <utility>

namespace warpwise::os {
namespace {

// A compiler takes some hundreds of megabytes.
constexpr int kMaxChildren = 16;

class ChildJob {
 public:
  ChildJob(size_t job_number, const std::function<std::string(size_t)>& job) : number(job_number) {
    if (file_ < 0 || (pid_ = fork()) < 0)
      throw std::system_error(errno, std::generic_category(), "cannot start a process");
    if (pid_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      const std::string result = job(number);
      _exit(write(file_, result.data(), result.size()) == static_cast<ssize_t>(result.size()) ? 0 : 1);
    } catch (...) {
      _exit(1);
    }
  }
  ~ChildJob() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
    close(file_);
  }
  ChildJob(const ChildJob&) = delete;
  ChildJob& operator=(const ChildJob&) = delete;

  // Returns whether it has ended.
  bool collect(std::optional<std::string>& result) {
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) == 0) return false;
    pid_ = 0;
    std::string bytes(lseek(file_, 0, SEEK_END), '\0');
    if (status == 0 && pread(file_, bytes.data(), bytes.size(), 0) == static_cast<ssize_t>(bytes.size()))
      result = std::move(bytes);
    return true;
  }

  const size_t number;
  const std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

 private:
  int file_ = memfd_create("result", MFD_CLOEXEC);
  pid_t pid_ = 0;
};

}  // namespace

std::vector<std::optional<std::string>> run_in_children(size_t count,
                                                        const std::function<std::string(size_t)>& job,
                                                        std::chrono::nanoseconds limit,
                                                        const std::function<void()>& meanwhile) {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  const size_t at_once = std::clamp(CPU_COUNT(&cores), 1, kMaxChildren);
  std::vector<std::optional<std::string>> results(count);
  std::list<ChildJob> running;
  for (size_t next = 0; next < count || !running.empty();) {
    while (next < count && running.size() < at_once) running.emplace_back(next++, job);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    meanwhile();
    running.remove_if([&](ChildJob& child) {
      return child.collect(results[child.number]) || std::chrono::steady_clock::now() - child.start > limit;
    });
  }
  return results;
}

}  // namespace warpwise::os
