#include "inject/memory/memory_recorder.h"

#include "inject/memory/nvml.h"
#include "inject/platform/driver.h"

namespace warpwise::inject {
namespace {

// At the first the writer is woken. At the second it is stalled, and the application does the work.
constexpr size_t kChangesToWake = size_t{1} << 13;
constexpr size_t kMostChanges = size_t{1} << 17;
// A file that the process begins on its own can be read from the next statement on.
constexpr uint64_t kStateEveryNs = 10 * kSecond;
// Code is loaded with no allocation.
constexpr uint64_t kPollEveryNs = kSecond;
// Before frees the driver is asked while that has taken less than this, and a share of the run.
constexpr uint64_t kReadBeforeFreesNs = 5 * kMillisecond;
constexpr uint64_t kReadShareDivisor = 500;
// All failures together hold the program for at most this, and a share of its run.
constexpr uint64_t kWaitForFailuresNs = kSecond;
constexpr uint64_t kWaitShareDivisor = 50;

}  // namespace

[[gnu::hot]] void MemoryRecorder::note(MemoryChange change) {
  if (!is_on()) return;
  change.row.start_ns = now_ns();
  change.is_in_window = recording_.window.is_open(change.row.start_ns);
  std::unique_lock lock(changes_mutex_);
  changes_.push_back(change);
  const size_t count = changes_.size();
  lock.unlock();
  if (count == kChangesToWake) recording_.wake_writer();
  if (count == kMostChanges) drain();
}

void MemoryRecorder::drain() {
  const std::lock_guard draining(drain_mutex_);
  taken_.clear();
  std::unique_lock lock(changes_mutex_);
  taken_.swap(changes_);
  lock.unlock();
  rows_.clear();
  for (MemoryChange& change : taken_) {
    constexpr uint64_t kGrainNs = proto::MemoryEvent::kGrainNs;
    change.row.start_ns = last_ns_ = std::max(last_ns_, change.row.start_ns / kGrainNs * kGrainNs);
    if (change.is_in_window && last_ns_ - stated_ns_ >= kStateEveryNs)
      live_.state(stated_ns_ = last_ns_, rows_);
    const size_t before = rows_.size();
    live_.apply(change, rows_);
    if (change.is_in_window || rows_.size() == before) continue;
    rows_.resize(before);
    stated_ns_ = 0;
  }
  if (!recording_.queue.push<proto::MemoryEvent>(rows_)) stated_ns_ = 0;
}

void MemoryRecorder::note_figure(const Device& device, wire::MemoryAction action, uint64_t bytes) {
  note({.row = {.action = action, .device = device.id, .bytes = bytes}});
}

std::optional<uint64_t> MemoryRecorder::bytes_of_pool(const Device& device) const {
  if (!has_stream_ordered_) return std::nullopt;
  const RelaxedCapture relaxed;
  CUmemoryPool pool = nullptr;
  cuuint64_t bytes = 0;
  if (!relaxed.holds() ||
      driver().device_get_default_mem_pool(&pool, static_cast<CUdevice>(device.ordinal)) != CUDA_SUCCESS ||
      driver().mem_pool_get_attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &bytes) != CUDA_SUCCESS)
    return std::nullopt;
  return bytes;
}

void MemoryRecorder::read_process(const Device& device) {
  const uint64_t ended = calls_ended_;
  const std::optional<uint64_t> of_pool = bytes_of_pool(device);
  const Nvml* nvml = Nvml::loaded();
  const std::optional<uint64_t> of_process = nvml == nullptr ? std::nullopt : nvml->bytes_of_process(device);
  if (of_pool != bytes_of_pool(device) || calls_begun_ != ended) return;
  if (of_pool) note_figure(device, wire::MEMORY_OF_POOL, *of_pool);
  if (of_process) note_figure(device, wire::MEMORY_OF_PROCESS, *of_process);
}

void MemoryRecorder::read_all(const Device& device) {
  read_process(device);
  const RelaxedCapture relaxed;
  size_t free_bytes = 0;
  size_t all_bytes = 0;
  if (!relaxed.holds() || driver().mem_get_info(&free_bytes, &all_bytes) != CUDA_SUCCESS) return;
  note_figure(device, wire::MEMORY_OF_DEVICE, all_bytes);
  note_figure(device, wire::MEMORY_IN_USE, all_bytes - free_bytes);
}

// Before a device's first allocation the process holds only its context. Before a free it may be at its peak.
void MemoryRecorder::before_driver_call(const Device* device, bool frees) {
  if (device != nullptr) {
    std::unique_lock lock(changes_mutex_);
    const bool is_first = devices_.try_emplace(device->ordinal, device).second;
    lock.unlock();
    if (is_first ||
        (frees && has_grown_ && read_ns_ < kReadBeforeFreesNs + ns_since(start_ns_) / kReadShareDivisor)) {
      const uint64_t start_ns = now_ns();
      has_grown_ = false;
      read_all(*device);
      read_ns_ += recording_.record_hold(start_ns) - start_ns;
    }
  }
  ++calls_begun_;
}

void MemoryRecorder::after_driver_call(bool has_allocated) {
  if (has_allocated) has_grown_ = true;
  ++calls_ended_;
}

void MemoryRecorder::note_failure(const Device& device, wire::MemoryKind kind, uint32_t site,
                                  uint64_t bytes) {
  const uint64_t start_ns = now_ns();
  if (!recording_.window.is_open(start_ns)) return;
  const uint64_t allowed_ns = kWaitForFailuresNs + ns_since(start_ns_) / kWaitShareDivisor;
  const uint64_t left_ns = allowed_ns - std::min<uint64_t>(allowed_ns, waited_ns_);
  const Device* current = recording_.handles.device(current_context());
  if (current != nullptr && current->ordinal == device.ordinal) read_all(device);
  note({.row = {
            .action = wire::MEMORY_FAIL, .device = device.id, .kind = kind, .site = site, .bytes = bytes}});
  drain();
  const uint64_t failures = ++queued_failures_;
  recording_.wake_writer();
  wait_for(left_ns / 2, [&] { return written_failures_ >= failures; });
  waited_ns_ += recording_.record_hold(start_ns) - start_ns;
}

// The program waits for the first round. The second is woken as it begins to create its context.
void MemoryRecorder::prepare() {
  if (++rounds_ == 2 && is_on()) Nvml::load();
}

void MemoryRecorder::tend(bool is_last) {
  std::unique_lock lock(changes_mutex_);
  const std::map<uint32_t, const Device*> devices = devices_;
  lock.unlock();
  if (!is_on()) {
    if (devices.empty() || std::exchange(has_stopped_, true)) return;
    drain();
    const std::lock_guard draining(drain_mutex_);
    return recording_.queue.push(proto::MemoryEvent{last_ns_, wire::MEMORY_STOP});
  }
  const uint64_t calls = calls_ended_;
  if (is_last || calls != polled_calls_ || ns_since(polled_ns_) >= kPollEveryNs) {
    polled_calls_ = calls;
    polled_ns_ = now_ns();
    for (const auto& [ordinal, device] : devices) read_process(*device);
  }
  // With no change, this still lets a window that has just opened begin with a statement.
  if (!devices.empty()) note({});
  drain();
}

}  // namespace warpwise::inject
