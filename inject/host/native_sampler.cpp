#include "inject/host/native_sampler.h"

#include <pthread.h>

#include "inject/stacks/call_stack.h"
#include "os/framework_module.h"

namespace warpwise::inject {
namespace {

// Finding an address's module takes the loader's lock, which a child that is forked meanwhile would never
// get.
constinit std::atomic<int> forks_under_way{0};
constinit std::atomic<bool> is_finding_module{false};

void before_fork() {
  ++forks_under_way;
  wait_for(kSecond, [] { return !is_finding_module; });
}

}  // namespace

NativeSampler::NativeSampler(Catalog& catalog, bool may_signal) : catalog_(catalog), may_signal_(may_signal) {
  pthread_atfork(
      before_fork, [] { --forks_under_way; }, [] { forks_under_way = is_finding_module = false; });
}

uint32_t NativeSampler::site_at(uintptr_t address) {
  is_finding_module = true;
  const auto find = [&]() -> uint32_t {
    const ReturnAddress after{address + 1};
    std::vector<proto::Frame> frames = native_frames({&after, 1});
    if (frames.empty()) return 0;
    // The instructions of the driver and of frameworks get no names, and would fill the catalog.
    const std::string& module = frames.front().module;
    if (os::is_framework_module(module) && !os::is_runtime_module(module)) frames.front().address = 0;
    return catalog_.intern_site(frames, SiteUse::kHostSample);
  };
  const uint32_t site = forks_under_way > 0 ? 0 : sites_.get(mixed(0, address), find);
  is_finding_module = false;
  return site;
}

ThreadSample NativeSampler::sample(const SharedThread& thread) {
  const uint32_t id = thread.id;
  auto& [wait_file, probe] = watched_[&thread - calling_threads().data()];
  const ThreadWait wait = sees_waits_ ? wait_file.read(id) : ThreadWait();
  if (wait.kind == ThreadWait::kBlocked) return {wire::HOST_IO, site_at(wait.instruction)};
  std::optional<RunningAt> running;
  if (may_signal_) {
    running = read_by_signal(id);
  } else if (wait.kind == ThreadWait::kRunning && probe.attach(id)) {
    running = probe.read();
  }
  const wire::HostState state = wait.kind == ThreadWait::kRunning ? wire::HOST_RUNNING : wire::HOST_UNKNOWN;
  return running ? ThreadSample{state, site_at(running->address), 0, running->time_ns} : ThreadSample{state};
}

}  // namespace warpwise::inject
