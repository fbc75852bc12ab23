#pragma once

#include <memory>
#include <mutex>

#include "inject/memory/live_allocations.h"
#include "inject/record/recording.h"

namespace warpwise::inject {

// Records the process's allocations, and the driver's own figures for its memory. The application's threads
// only append to a list, of which the writer thread makes rows.
class MemoryRecorder {
 public:
  explicit MemoryRecorder(Recording& recording) : recording_(recording) {}

  [[nodiscard]] bool is_on() const { return recording_.settings.records_memory && !recording_.is_light(); }
  [[nodiscard]] bool has_seen_allocations() const { return is_on() && calls_begun_ > 0; }
  // It gets its time here.
  void note(MemoryChange change);
  // An allocation found no room. The process may die of that, so this waits a little until it is written.
  void note_failure(const Device& device, wire::MemoryKind kind, uint32_t site, uint64_t bytes);

  // Around a call that changes what the driver holds. A figure that is read meanwhile would not match the
  // rows. `device` is that of the current context, and may be null.
  void before_driver_call(const Device* device, bool frees);
  void after_driver_call(bool has_allocated);
  void note_stream_ordered() { has_stream_ordered_ = true; }

  // For the writer thread: at the start of each round but the last, and before it takes the queue's contents.
  void prepare();
  void tend(bool is_last);
  // It asks for this before it takes them, and gives it back when it has written them.
  [[nodiscard]] uint64_t queued_failures() const { return queued_failures_; }
  void note_written(uint64_t failures) { written_failures_ = failures; }

 private:
  void drain();
  void note_figure(const Device& device, wire::MemoryAction action, uint64_t bytes);
  [[nodiscard]] std::optional<uint64_t> bytes_of_pool(const Device& device) const;
  void read_process(const Device& device);
  // Only for the device of the current context.
  void read_all(const Device& device);

  Recording& recording_;
  std::mutex changes_mutex_;
  std::vector<MemoryChange> changes_;
  std::map<uint32_t, const Device*> devices_;  // by ordinal

  std::atomic<uint64_t> calls_begun_{0};
  std::atomic<uint64_t> calls_ended_{0};
  std::atomic<bool> has_grown_{false};  // since the figures were last read before a free
  std::atomic<bool> has_stream_ordered_{false};
  std::atomic<uint64_t> read_ns_{0};  // spent before frees
  std::atomic<uint64_t> queued_failures_{0};
  std::atomic<uint64_t> written_failures_{0};
  std::atomic<uint64_t> waited_ns_{0};
  const uint64_t start_ns_ = now_ns();

  // These are for the thread that drains.
  std::mutex drain_mutex_;
  std::vector<MemoryChange> taken_;
  LiveAllocations live_;
  LiveAllocations::Rows rows_;
  uint64_t last_ns_ = 0;
  uint64_t stated_ns_ = 0;  // 0 while a reader cannot know what is live

  // These are the writer thread's.
  uint64_t rounds_ = 0;
  uint64_t polled_ns_ = 0;
  uint64_t polled_calls_ = 0;
  bool has_stopped_ = false;
};

}  // namespace warpwise::inject
