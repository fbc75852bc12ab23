// Counts the launches during which libwarpwise.so allocates or locks, or the thread makes a system call, and
// prints them as JSON. Exits with 77 where it cannot watch those.

#include <dlfcn.h>
#include <link.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <span>

#include "tests/fake_cuda/fake.h"

#if defined(FAKE_HAS_SANITIZER) || !defined(PR_SET_SYSCALL_USER_DISPATCH)
int main() { return 77; }
#else

namespace {

struct Costs {
  unsigned allocations = 0;
  unsigned locks = 0;
  unsigned system_calls = 0;
};

thread_local volatile Costs seen;
std::atomic<uintptr_t> library_begin{0};
std::atomic<uintptr_t> library_end{0};
volatile char dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;

// The fake driver allocates and locks too. The library has its own copy of operator new, so it is the caller.
bool is_in_library(const void* caller) {
  const auto address = reinterpret_cast<uintptr_t>(caller);
  return address >= library_begin && address < library_end;
}

int find_library(dl_phdr_info* module, size_t /*size*/, void* /*unused*/) {
  if (std::string_view(module->dlpi_name).find("libwarpwise") == std::string_view::npos) return 0;
  library_begin = module->dlpi_addr;
  for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum))
    library_end = std::max<uintptr_t>(library_end, module->dlpi_addr + segment.p_vaddr + segment.p_memsz);
  return 1;
}

// The kernel sends SIGSYS in place of the call, which is then made again and let through.
bool watch_system_calls() {
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t*, void* context) {
    constexpr int kInstructionBytes = 2;
    dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
    seen.system_calls = 1;
    static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP] -= kInstructionBytes;
  };
  sigaction(SIGSYS, &action, nullptr);
  return prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &dispatch) == 0;
}

template <typename Work>
void count(Costs& total, Work work) {
  seen.allocations = 0;
  seen.locks = 0;
  seen.system_calls = 0;
  dispatch = SYSCALL_DISPATCH_FILTER_BLOCK;
  work();
  dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
  total.allocations += seen.allocations;
  total.locks += seen.locks;
  total.system_calls += seen.system_calls;
}

void launch(unsigned grid) {
  static CUfunc_st kernel{"frugal"};
  cuLaunchKernel(&kernel, grid, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
}

void print(const char* name, const Costs& costs, const char* after) {
  std::printf(R"("%s": {"allocations": %u, "locks": %u, "system_calls": %u}%s)", name, costs.allocations,
              costs.locks, costs.system_calls, after);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* __libc_malloc(size_t size);  // NOLINT(bugprone-reserved-identifier)

void* malloc(size_t size) noexcept {
  if (is_in_library(__builtin_return_address(0))) seen.allocations = 1;
  return __libc_malloc(size);
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  static constinit std::atomic<void*> real{nullptr};
  if (real == nullptr) real = dlvsym(RTLD_NEXT, "pthread_mutex_lock", "GLIBC_2.2.5");
  if (is_in_library(__builtin_return_address(0))) seen.locks = 1;
  return reinterpret_cast<int (*)(pthread_mutex_t*)>(real.load())(mutex);
}
}
#pragma GCC visibility pop

int main() {
  constexpr unsigned kLaunches = 10'000;
  CUcontext context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  dl_iterate_phdr(find_library, nullptr);
  for (unsigned round = 0; round < kLaunches; ++round) launch(1 + round % 4);
  if (!watch_system_calls()) return 77;
  Costs clock;
  count(clock, fake::now_ns);
  if (clock.system_calls > 0) return 77;

  Costs control;
  count(control, [] { launch(99); });
  count(control, getppid);
  Costs known;
  for (unsigned round = 0; round < kLaunches; ++round) count(known, [&] { launch(1 + round % 4); });
  Costs in_ranges;
  for (unsigned round = 0; round < kLaunches; ++round) {
    nvtxRangePushA(round % 2 == 0 ? "the forward pass of a layer" : "the backward pass of a layer");
    count(in_ranges, [&] { launch(1 + round % 4); });
    nvtxRangePop();
  }
  std::printf(R"({"launches": %u, )", kLaunches);
  print("control", control, ", ");
  print("known", known, ", ");
  print("in_ranges", in_ranges, "}\n");
}
#endif
