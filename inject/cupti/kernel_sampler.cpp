#include "inject/cupti/kernel_sampler.h"

#include "inject/platform/driver.h"

namespace warpwise::inject::cupti {
namespace {

// A program with less than this free is short of memory.
constexpr size_t kLeastFreeBytes = size_t{256} << 20;
// With these a line's share is known within a point.
constexpr uint64_t kEnoughSamples = 10'000;
constexpr uint64_t kUnsampledShareDivisor = 10;
constexpr uint32_t kMostOverflows = 3;
constexpr uint64_t kReviewEveryNs = kSecond;
constexpr uint64_t kQueueEveryNs = 2 * kSecond;
// Eight threads that launch side by side take three times as long while CUPTI samples.
constexpr uint64_t kTurnWithThreadsNs = 500 * kMillisecond;

}  // namespace

KernelSampler::KernelSampler(const Api& api, Recording& recording)
    : api_(api),
      recording_(recording),
      resolver_(recording, [&api](std::string_view cubin) { return PcSampler::checksum(api, cubin); }) {
  // The classic log has no place for samples.
  if (!recording.settings.writes_trace) turn_off("");
  if (api.pc_sampling_enable.address() == nullptr)
    turn_off(api.path() + " cannot sample", wire::Note::CUPTI_UNFIT);
}

void KernelSampler::note_none(const std::string& reason, wire::Note::Code code) {
  if (on_ && !reason.empty()) recording_.catalog.note(wire::Note::NO_SAMPLES, reason, code);
}

void KernelSampler::turn_off(const std::string& reason, wire::Note::Code code) {
  note_none(reason, code);
  on_ = false;
  must_stop_ = true;
  turns_.end_all();
}

bool KernelSampler::has_memory() {
  const RelaxedCapture relaxed;
  size_t free_bytes = 0;
  size_t all_bytes = 0;
  if (driver().mem_get_info(&free_bytes, &all_bytes) == CUDA_SUCCESS && free_bytes >= kLeastFreeBytes)
    return true;
  note_none("less than 256 MiB of the GPU's memory was free");
  return false;
}

void KernelSampler::start(const PcSampler::Target& target, uint64_t gpu_ns_so_far) {
  try {
    sampler_ = std::make_unique<PcSampler>(api_, target, turns_.period(gpu_ns_so_far));
  } catch (const Unavailable& reason) {
    return turn_off(reason.what(), reason.code);
  }
  turns_.began(now_ns());
  must_stop_ = has_enough_ = false;
  over_since_ns_ = 0;
  context_ = target.context;
}

bool KernelSampler::stop() {
  try {
    add(sampler_->stop());
  } catch (const Unavailable& reason) {
    turn_off(reason.what(), reason.code);
  }
  const bool has_stopped = !sampler_->is_stuck();
  sampler_.reset();
  context_ = nullptr;
  if (samples_ == 0) note_none("the GPU gave none in the time for which it sampled");
  if (on_) turns_.ended(now_ns(), has_enough_);
  return has_stopped;
}

void KernelSampler::abandon() {
  turn_off(context_.exchange(nullptr) == nullptr
               ? ""
               : "the GPU was still busy when its last samples were to be read");
}

void KernelSampler::add(PcSampler::Taken taken) {
  const auto note = [this](const char* text) { recording_.catalog.note(wire::Note::GENERAL, text); };
  samples_ += taken.all;
  if (100 * (dropped_ += taken.dropped) > samples_)
    note("the GPU dropped over 1% of the samples inside kernels");
  // Tracing adds code to each kernel, in which up to a third of the warps of a busy SM can wait.
  if (2 * (unplaced_ += taken.unplaced) > samples_ && samples_ >= kEnoughSamples)
    note(
        "CUPTI found no kernel for most of the samples, as for a graph that first ran before "
        "sampling began, or where another process shares the GPU");
  if (taken.lacks_instructions)
    note("CUPTI dropped some instructions' last samples, so their lines may have too small a share");
  if (taken.has_overflowed && !must_stop_.exchange(true)) {
    note("the GPU's buffer for samples inside kernels overflowed, so some are missing");
    if (turns_.overflowed() == kMostOverflows)
      turn_off("the GPU's buffer for samples overflows at every rate");
  }
  resolver_.add(std::move(taken.samples));
}

void KernelSampler::take() {
  CUcontext context = context_;
  if (context == nullptr || must_stop_) return;
  const CurrentContext current(context);
  taken_from_ns_ = now_ns();
  taken_until_ns_ = UINT64_MAX;
  run_guarded(recording_, [&] {
    try {
      add(sampler_->take());
    } catch (const Unavailable& reason) {
      turn_off(reason.what(), reason.code);
    }
    if (!has_memory()) must_stop_ = true;
  });
  taken_until_ns_ = now_ns();
}

void KernelSampler::record_hold_of_launch(uint64_t call_ns, uint64_t end_ns) {
  const uint64_t from_ns = std::max<uint64_t>(call_ns, taken_from_ns_);
  const uint64_t until_ns = std::min<uint64_t>(end_ns, taken_until_ns_);
  if (from_ns < until_ns) recording_.record_call(wire::CALL_HELD, from_ns, until_ns);
}

// Samples are enough when the kernels that have too few take under a tenth of the GPU's time.
void KernelSampler::review() {
  const std::vector<const Configuration*> added =
      recording_.catalog.definitions_since(cursor_).configurations;
  configurations_.insert(configurations_.end(), added.begin(), added.end());
  std::unordered_map<const Kernel*, bool> has_samples;
  uint64_t all_ns = 0;
  uint64_t unsampled_ns = 0;
  for (const Configuration* configuration : configurations_) {
    const auto [kernel, is_new] = has_samples.try_emplace(configuration->kernel);
    if (is_new) kernel->second = resolver_.samples_of(configuration->kernel->mangled_name) >= kEnoughSamples;
    configuration->counters.has_samples = kernel->second;
    all_ns += configuration->counters.gpu_ns;
    unsampled_ns += kernel->second ? 0 : configuration->counters.gpu_ns.load();
  }
  has_enough_ = unsampled_ns <= all_ns / kUnsampledShareDivisor;
  if (!has_enough_) turns_.hurry();
}

void KernelSampler::tend(bool is_last) {
  resolver_.resolve(context_ != nullptr);
  if (is_last || context_ == nullptr || ns_since(queued_ns_) >= kQueueEveryNs) {
    resolver_.queue();
    queued_ns_ = now_ns();
  }
  if (!on_ || samples_ == 0 || (context_ == nullptr && ns_since(reviewed_ns_) < kReviewEveryNs)) return;
  review();
  reviewed_ns_ = now_ns();
}

std::optional<uint64_t> KernelSampler::overdue_ns(bool can_come_back, bool has_many_threads) {
  const uint64_t at_ns = now_ns();
  const bool is_over = must_stop_ || turns_.is_over(at_ns, has_enough_ && can_come_back) ||
                       !recording_.window.is_open(at_ns) ||
                       (has_many_threads && turns_.age_ns(at_ns) >= kTurnWithThreadsNs);
  if (context_ == nullptr || !is_over) return std::nullopt;
  if (over_since_ns_ == 0) over_since_ns_ = at_ns;
  return ns_since(over_since_ns_);
}

}  // namespace warpwise::inject::cupti
