#include "inject/host/host_sampler.h"

#include "inject/host/native_sampler.h"
#include "inject/host/python_sampler.h"
#include "inject/platform/own_thread.h"

namespace warpwise::inject {
namespace {

// A short run needs many samples a second, and a long one gets enough with fewer.
constexpr uint64_t kFirstPeriodNs = 2 * kMillisecond;
constexpr uint64_t kLaterPeriodNs = 10 * kMillisecond;
constexpr uint64_t kShortRunNs = 60 * kSecond;
// Many threads or slow system calls stretch the period, so that sampling takes about a twentieth of one core.
constexpr uint64_t kPeriodToCost = 20;
constexpr uint64_t kLongestPeriodNs = 50 * kMillisecond;

uint64_t own_cpu_ns() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return used.tv_sec * kSecond + used.tv_nsec;
}

}  // namespace

void HostSampler::start() {
  const Settings& settings = recording_.settings;
  if (!settings.samples_host || !settings.writes_trace || recording_.is_light() ||
      !process_python().why_unreadable.empty())
    return;
  start_own_thread("warpwise-host", [this] {
    run_guarded_or([this] { run(); },
                   [this](const char* what) {
                     run_guarded([&] {
                       recording_.catalog.note(wire::Note::GENERAL,
                                               std::string("sampling the host stopped early: ") + what);
                     });
                   });
  });
}

void HostSampler::run() {
  ask_for_short_slices();
  if (process_python().layout != nullptr)
    return sample_with(*std::make_unique<PythonSampler>(recording_.catalog));
  NativeSampler sampler(recording_.catalog, recording_.settings.samples_by_signal);
  if (sampler.can_sample()) sample_with(sampler);
}

template <typename Sampler>
void HostSampler::sample_with(Sampler& sampler) {
  constexpr uint64_t kRoundsOfOnePeriod = 64;
  SampleClock clock;
  uint64_t period_ns = kFirstPeriodNs;
  uint64_t sampled_ns = 0;
  uint64_t cpu_ns = own_cpu_ns();
  for (uint64_t round = 1; Recording::active() != nullptr && !recording_.is_light(); ++round) {
    clock.sleep(period_ns);
    bool has_sampled = false;
    for (const SharedThread& thread : calling_threads()) {
      const uint32_t id = thread.id;
      if (id == 0 || !recording_.window.is_open(now_ns())) continue;
      has_sampled = true;
      const uint64_t calls = thread.calls.load(std::memory_order_relaxed);
      add(thread, clock.row_of(id, [&] { return sampler.sample(thread); }), calls);
    }
    if (has_sampled) sampled_ns += period_ns;
    if (!has_sampled) std::this_thread::sleep_for(std::chrono::nanoseconds(kLaterPeriodNs));
    if (round % kRoundsOfOnePeriod != 0) continue;
    const uint64_t before_ns = std::exchange(cpu_ns, own_cpu_ns());
    const uint64_t affordable_ns = (cpu_ns - before_ns) / kRoundsOfOnePeriod * kPeriodToCost;
    period_ns = std::clamp(affordable_ns / kMillisecond * kMillisecond,
                           sampled_ns < kShortRunNs ? kFirstPeriodNs : kLaterPeriodNs, kLongestPeriodNs);
  }
}

void HostSampler::add(const SharedThread& thread, const proto::HostSample& sample, uint64_t calls) {
  const std::lock_guard lock(mutex_);
  auto& [row, row_calls] = open_rows_[&thread - calling_threads().data()];
  if (row_calls == calls && join(row, sample)) return;
  if (row.count > 0) recording_.queue.push(row);
  row = sample;
  row_calls = calls;
}

void HostSampler::queue_open_rows() {
  const std::lock_guard lock(mutex_);
  for (OpenRow& open : open_rows_) {
    if (open.row.count > 0) recording_.queue.push(std::exchange(open.row, {}));
  }
}

}  // namespace warpwise::inject
