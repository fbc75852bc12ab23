// As in thread_wait.cpp, calls that take a descriptor go directly to the system.

#include "inject/host/instruction_probe.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <utility>

#include "inject/arch/x86_64.h"
#include "inject/platform/clock.h"

namespace warpwise::inject {
namespace {

constexpr uint64_t kSampleAfterNs = 20 * kMicrosecond;
constexpr uint64_t kLongestProbeNs = 300 * kMicrosecond;
// A thread that waits for a core answers late, but from the instruction at which it stopped.
constexpr uint64_t kLongestSignalNs = 20 * kMillisecond;

// A page that describes the ring, and one of records.
size_t ring_bytes() { return 2 * static_cast<size_t>(getpagesize()); }

constinit std::atomic<uintptr_t> signalled_address{0};
constinit std::atomic<uint64_t> signalled_ns{0};
constinit std::atomic<long> signalled_thread{0};

void note_instruction(int /*signal*/, siginfo_t* /*info*/, void* context) {
  // A thread that had the signal blocked gets it long after it was asked.
  if (syscall(SYS_gettid) != signalled_thread) return;
  signalled_ns = now_ns();
  signalled_address = arch::instruction_of(*static_cast<const ucontext_t*>(context));
}

bool has_own_handler() {
  struct sigaction action {};
  sigaction(SIGURG, nullptr, &action);
  if (action.sa_handler != SIG_DFL) return action.sa_sigaction == note_instruction;
  action.sa_sigaction = note_instruction;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  return sigaction(SIGURG, &action, nullptr) == 0;
}

}  // namespace

bool PerfProbe::attach(uint32_t thread) {
  if (std::exchange(thread_, thread) == thread) return ring_ != nullptr;
  close_event();
  // A filter of system calls, such as systemd's, may end the process for asking.
  if (prctl(PR_GET_SECCOMP) != 0) return false;
  perf_event_attr event{.type = PERF_TYPE_SOFTWARE, .size = sizeof event, .config = PERF_COUNT_SW_CPU_CLOCK};
  event.sample_period = kSampleAfterNs;
  event.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME;
  event.disabled = event.exclude_kernel = event.exclude_hv = event.use_clockid = 1;
  event.wakeup_events = 1;
  event.clockid = CLOCK_REALTIME;
  descriptor_ = syscall(SYS_perf_event_open, &event, thread, -1, -1, 0UL);
  if (descriptor_ < 0) return false;
  const long ring =
      syscall(SYS_mmap, nullptr, ring_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0L);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the system gives an address as a number
  if (ring != -1) ring_ = reinterpret_cast<perf_event_mmap_page*>(ring);
  return ring_ != nullptr;
}

void PerfProbe::close_event() {
  if (ring_ != nullptr) syscall(SYS_munmap, std::exchange(ring_, nullptr), ring_bytes());
  if (descriptor_ >= 0) syscall(SYS_close, std::exchange(descriptor_, -1));
  is_armed_ = false;
}

// Empties the ring, whose records are whole words and may wrap around its end.
std::optional<RunningAt> PerfProbe::take_sample() {
  const uint64_t head = __atomic_load_n(&ring_->data_head, __ATOMIC_ACQUIRE);
  const char* records = reinterpret_cast<const char*>(ring_) + ring_->data_offset;
  const auto read_at = [&](uint64_t place, auto value) {
    std::memcpy(&value, records + place % ring_->data_size, sizeof value);
    return value;
  };
  std::optional<RunningAt> sample;
  for (uint64_t place = ring_->data_tail; place < head;) {
    const auto header = read_at(place, perf_event_header());
    if (header.type == PERF_RECORD_SAMPLE && !sample)
      sample = {read_at(place + 8, uintptr_t()), read_at(place + 16, uint64_t())};
    place += std::max<uint64_t>(header.size, sizeof header);
  }
  __atomic_store_n(&ring_->data_tail, head, __ATOMIC_RELEASE);
  if (sample) is_armed_ = false;
  return sample;
}

std::optional<RunningAt> PerfProbe::read() {
  take_sample();
  // REFRESH allows one more sample, after which the event turns itself off.
  const auto request = std::exchange(is_armed_, true) ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_REFRESH;
  syscall(SYS_ioctl, descriptor_, request, request == PERF_EVENT_IOC_REFRESH ? 1 : 0);
  pollfd ready{static_cast<int>(descriptor_), POLLIN, 0};
  timespec limit{0, kLongestProbeNs};
  syscall(SYS_ppoll, &ready, 1, &limit, nullptr, 0);
  const std::optional<RunningAt> sample = take_sample();
  if (!sample) syscall(SYS_ioctl, descriptor_, PERF_EVENT_IOC_DISABLE, 0);
  return sample;
}

std::optional<RunningAt> read_by_signal(uint32_t thread) {
  signalled_address = 0;
  signalled_thread = thread;
  const bool has_answered = has_own_handler() && syscall(SYS_tgkill, getpid(), thread, SIGURG) == 0 &&
                            wait_for(kLongestSignalNs, [] { return signalled_address != 0; });
  return has_answered ? std::optional<RunningAt>({signalled_address, signalled_ns}) : std::nullopt;
}

}  // namespace warpwise::inject
