#include "inject/interposer/lane.h"

#include <algorithm>
#include <utility>

#include "inject/driver.h"

namespace warpwise::inject {
namespace {

constexpr size_t kMaxLanes = 16;

}  // namespace

Lane::Lane(EventQueue& queue, const Window& window, WriterThread& writer)
    : get_context_(driver().ctx_get_current.function()), writer_(writer), queue_(queue), window_(window) {
  int devices = 0;
  driver().device_get_count(&devices);
  if (devices != 1) process_state.has_many_contexts = true;
}

// The launching thread drains only if the writer has fallen behind.
void Lane::make_room() {
  const uint64_t waiting = head_ - tail_;
  if (waiting > kRingSize - kStretch) {
    drain();
  } else if (waiting >= kRingSize / 2) {
    writer_.wake();
  }
}

void Lane::drain() noexcept {
  const std::lock_guard lock(draining_);
  const uint64_t head = head_.load(std::memory_order_acquire);
  // The processor's ticks become a time by where they fall between this drain and the last, or just before
  // the last, for a call that was with the driver then.
  const uint64_t from_ticks = std::exchange(drained_ticks_, __rdtsc());
  const uint64_t from_ns = std::exchange(drained_ns_, now_ns());
  const auto signed_span = [](uint64_t from, uint64_t to) {
    return static_cast<double>(static_cast<int64_t>(to - from));
  };
  const double span_ticks = std::max(signed_span(from_ticks, drained_ticks_), 1.0);
  const double span_ns = std::max(signed_span(from_ns, drained_ns_), 0.0);

  std::array<Event, 64> events;
  size_t count = 0;
  for (uint64_t index = tail_.load(std::memory_order_relaxed); index != head; ++index) {
    const Passed& passed = ring_[index % kRingSize];
    const double place = std::clamp(signed_span(from_ticks, passed.ticks) / span_ticks, -1.0, 1.0);
    const uint64_t start_ns = from_ns + static_cast<int64_t>(place * span_ns);
    if (window_.has_ended(start_ns)) continue;
    events[count++] = {.flags = kLight | kUntimed,
                       .range = passed.range,
                       .configuration = passed.configuration,
                       .stream = passed.stream_id,
                       .start_ns = start_ns};
    if (count == events.size()) queue_.push({events.data(), std::exchange(count, 0)});
  }
  queue_.push({events.data(), count});
  tail_.store(head, std::memory_order_release);
}

Lanes::Lanes(EventQueue& queue, const Window& window, WriterThread& writer)
    : queue_(queue), window_(window), writer_(writer), has_key_(pthread_key_create(&key_, give_back) == 0) {}

void Lanes::give_back(void* lane) {
  thread_state.lane = nullptr;
  static_cast<Lane*>(lane)->has_thread_ = false;
}

Lane* Lanes::own() {
  if (thread_state.lane != nullptr || !has_key_ || driver().ctx_get_current.function() == nullptr)
    return thread_state.lane;
  const std::lock_guard lock(mutex_);
  const auto spare =
      std::find_if(lanes_.begin(), lanes_.end(), [](Lane& lane) { return !lane.has_thread_.exchange(true); });
  const bool is_reused = spare != lanes_.end();
  if (!is_reused && lanes_.size() == kMaxLanes) return nullptr;
  Lane& lane = is_reused ? *spare : lanes_.emplace_back(queue_, window_, writer_);
  // The per-thread stream of the last owner was another stream.
  if (is_reused) lane.known_.clear();
  pthread_setspecific(key_, &lane);
  return thread_state.lane = &lane;
}

void Lanes::drain() {
  const std::lock_guard lock(mutex_);
  for (Lane& lane : lanes_) lane.drain();
}

}  // namespace warpwise::inject
