#include "inject/host/startup_sampler.h"

#include <link.h>
#include <pthread.h>
#include <sys/stat.h>

#include "inject/host/python_sampler.h"
#include "inject/platform/own_thread.h"
#include "os/framework_module.h"

namespace warpwise::inject {
namespace {

// With these, the rows of the longest start-up fit into the queue at once.
constexpr uint64_t kStartupPeriodNs = 10 * kMillisecond;
constexpr uint64_t kLongStartupPeriodNs = 50 * kMillisecond;
constexpr uint64_t kShortStartupNs = 60 * kSecond;
// Most processes that get this far never call CUDA.
constexpr uint64_t kLongestStartupNs = 600 * kSecond;

struct StartupSamples {
  SharedThread thread;
  Catalog catalog;
  std::vector<proto::HostSample> rows;
  std::atomic<bool> must_stop{false};
  std::atomic<bool> has_stopped{true};

  const uint64_t start_ns = now_ns();

  void start();
  void take();
  bool stop() {
    must_stop = true;
    return wait_for(kSecond, [this] { return has_stopped.load(); });
  }
};

constinit std::atomic<bool> has_begun_startup{false};
// Null once they have been queued, and in a forked child.
constinit std::atomic<StartupSamples*> startup_samples{nullptr};

void StartupSamples::start() {
  must_stop = has_stopped = false;
  try {
    start_own_thread("warpwise-start", [this] {
      run_guarded([this] { take(); });
      has_stopped = true;
    });
  } catch (const std::system_error&) {
    has_stopped = true;
  }
}

void StartupSamples::take() {
  const auto sampler = std::make_unique<PythonSampler>(catalog);
  ask_for_short_slices();
  const auto goes_on = [this] {
    return !must_stop && process_python().is_finalizing() == 0 && ns_since(start_ns) < kLongestStartupNs &&
           std::ranges::all_of(calling_threads(), [](const SharedThread& other) { return other.id == 0; });
  };
  SampleClock clock;
  while (true) {
    clock.sleep(ns_since(start_ns) < kShortStartupNs ? kStartupPeriodNs : kLongStartupPeriodNs);
    if (!goes_on()) return;
    const proto::HostSample sample = clock.row_of(thread.id, [&] { return sampler->sample(thread); });
    if (rows.empty() || !join(rows.back(), sample)) rows.push_back(sample);
  }
}

// Python warns of a fork in a process with threads, and OpenBLAS ends its own before one.
void stop_before_fork() {
  if (StartupSamples* samples = startup_samples) samples->stop();
}

int is_cuda_module(dl_phdr_info* module, size_t /*size*/, void* /*data*/) {
  const std::string_view name = os::file_name(module->dlpi_name);
  return name.starts_with("libcudart") || name.starts_with("libcuda.so") ? 1 : 0;
}

// Whether one more thread changes nothing for the process: it has others, or has loaded CUDA, which brings
// its own. A single-threaded one may still want to enter a namespace, which a thread would forbid.
bool may_add_thread() {
  constexpr nlink_t kLinksWithOneThread = 3;
  struct stat threads {};
  return (stat("/proc/self/task", &threads) == 0 && threads.st_nlink > kLinksWithOneThread) ||
         dl_iterate_phdr(is_cuda_module, nullptr) != 0;
}

}  // namespace

void sample_startup() {
  if (StartupSamples* samples = startup_samples) {
    if (samples->must_stop && samples->has_stopped && may_add_thread()) samples->start();
    return;
  }
  if (has_begun_startup || !may_add_thread()) return;
  const Python& python = process_python();
  if (has_begun_startup.exchange(true) || python.layout == nullptr) return;
  StartupSamples* samples = std::make_unique<StartupSamples>().release();
  // thread_id() would keep the number, and a forked child's thread has another.
  samples->thread.id = static_cast<uint32_t>(syscall(SYS_gettid));
  samples->thread.state = reinterpret_cast<uintptr_t>(python.thread_state());
  startup_samples = samples;
  pthread_atfork(stop_before_fork, nullptr, [] { startup_samples = nullptr; });
  samples->start();
}

void queue_startup_samples(Recording& recording, bool is_last) {
  StartupSamples* samples = startup_samples;
  if (samples == nullptr) return;
  if (recording.is_light()) samples->must_stop = true;
  if (!(is_last ? samples->stop() : samples->has_stopped.load())) return;
  startup_samples = nullptr;
  if (recording.is_light()) return;
  Catalog::Cursor cursor;
  const Catalog::Definitions defined = samples->catalog.definitions_since(cursor);
  std::vector<uint32_t> sites{0};
  for (const CallStack* site : defined.sites)
    sites.push_back(recording.catalog.intern_site(site->path->copied_frames(), SiteUse::kHostSample));
  for (const Note* note : defined.notes) recording.catalog.note(note->kind, note->text);
  for (proto::HostSample& row : samples->rows)
    std::tie(row.site, row.gil_holder) = std::pair(sites.at(row.site), sites.at(row.gil_holder));
  recording.queue.push<proto::HostSample>(std::exchange(samples->rows, {}));
}

}  // namespace warpwise::inject
