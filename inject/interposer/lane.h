#pragma once

#include <pthread.h>
#include <x86intrin.h>

#include <array>
#include <deque>
#include <mutex>
#include <span>
#include <utility>

#include "inject/event_queue.h"
#include "inject/launch_call.h"
#include "inject/output/writer_thread.h"
#include "inject/thread_state.h"
#include "inject/window.h"

namespace warpwise::inject {

// One thread's short cut through the light mode. A launch that it has made before, and that is not due to be
// sampled, is recorded with no lock, no clock and one cheap call of the driver.
class Lane {
 public:
  struct alignas(128) Known {
    uint64_t epoch = 0;
    CUcontext context = nullptr;
    LaunchCall call;
    Configuration* configuration = nullptr;
    uint64_t stream_id = 0;
    uint32_t granted = 0;  // launches that may pass before the sampler is asked again
    uint32_t left = 0;
    const Known* next = nullptr;  // what followed it last time
  };

  Lane(EventQueue& queue, const Window& window, WriterThread& writer);

  // Null if this launch must go the long way.
  [[gnu::always_inline]] Known* find(const LaunchCall& call) {
    CUcontext context = nullptr;
    get_context_(&context);
    Known* known = slot_of(context, call);
    if (known == nullptr || known->left == 0 ||
        known->epoch != process_state.epoch.load(std::memory_order_acquire)) [[unlikely]]
      return nullptr;
    // A framework's step pushes the slots out of the caches. The next one is fetched during the driver's
    // work.
    std::exchange(last_, known)->next = known;
    __builtin_prefetch(known->next);
    __builtin_prefetch(reinterpret_cast<const char*>(known->next) + 64);
    return known;
  }

  [[gnu::always_inline]] void record(Known& known, uint64_t ticks, uint32_t range) {
    --known.left;
    const uint64_t head = head_.load(std::memory_order_relaxed);
    if (head % kStretch == 0) [[unlikely]]
      make_room();
    ring_[head % kRingSize] = {known.configuration, known.stream_id, ticks, range};
    __builtin_prefetch(&ring_[(head + 4) % kRingSize]);
    head_.store(head + 1, std::memory_order_release);
  }

  // How many launches like this one took the short cut since it last went the long way.
  uint32_t take_passed(const LaunchCall& call);
  // `epoch` is from before anything was asked of the driver.
  void remember(const LaunchCall& call, Configuration* configuration, uint64_t stream_id, uint64_t epoch);
  // Moves what is recorded into the queue. Any thread may call it.
  void drain() noexcept;

 private:
  friend class Lanes;
  static constexpr size_t kSlots = 1024;
  static constexpr size_t kProbes = 4;
  static constexpr size_t kRingSize = 16384;
  static constexpr size_t kStretch = kRingSize / 8;

  struct Passed {
    const Configuration* configuration;
    uint64_t stream_id;
    uint64_t ticks;
    uint32_t range;
  };

  [[gnu::always_inline]] std::span<Known, kProbes> slots_for(const LaunchCall& call) {
    return std::span<Known, kProbes>(&known_[hash_of(call.function, call.stream, call.shape) % kSlots],
                                     kProbes);
  }

  [[gnu::always_inline]] Known* slot_of(CUcontext context, const LaunchCall& call) {
    for (Known& known : slots_for(call)) {
      if (known.call.function == call.function && known.call.shape == call.shape &&
          known.call.stream == call.stream && known.context == context) [[likely]]
        return &known;
    }
    return nullptr;
  }

  // For the next stretch of the ring.
  void make_room();

  CUresult (*get_context_)(CUcontext*);
  Known* last_ = nullptr;
  std::atomic<uint64_t> head_{0};
  std::atomic<uint64_t> tail_{0};
  std::array<Known, kSlots + kProbes> known_{};
  std::array<Passed, kRingSize> ring_{};

  WriterThread& writer_;
  EventQueue& queue_;
  const Window& window_;
  std::mutex draining_;
  uint64_t drained_ticks_ = __rdtsc();
  uint64_t drained_ns_ = now_ns();
  std::atomic<bool> has_thread_{true};
};

// The lanes of all threads. One whose thread has ended goes to the next.
class Lanes {
 public:
  Lanes(EventQueue& queue, const Window& window, WriterThread& writer);

  // The calling thread's. Null if there are too many threads, which then go the long way.
  Lane* own();
  void drain();

 private:
  EventQueue& queue_;
  const Window& window_;
  WriterThread& writer_;
  pthread_key_t key_{};
  bool has_key_;
  std::mutex mutex_;
  std::deque<Lane> lanes_;
};

}  // namespace warpwise::inject
