#pragma once

#include <map>
#include <mutex>

#include "inject/calls/features.h"
#include "inject/cupti/buffer_pool.h"
#include "inject/cupti/captured_sites.h"
#include "inject/cupti/counters.h"
#include "inject/cupti/pending_calls.h"

namespace warpwise::inject::cupti {

// Turns CUPTI's activity records, which are the list of what ran, into events.
class Activity {
 public:
  Activity(const Api& api, Features& features, Counters& counters)
      : api_(api),
        recording_(features.recording),
        graph_records_(features.graph_records),
        counters_(counters),
        buffers_(recording_.settings.buffer_bytes / 2) {}

  // Throws Unavailable.
  void enable();
  void disable();
  bool trace_graphs(GraphLevel level);
  // A forced flush also gives the records of unfinished work, without times.
  void flush(bool forced);

  PendingCalls& calls() { return calls_; }
  CapturedSites& captured_sites() { return captured_sites_; }
  void name_context(uint32_t uid, CUcontext context);

  // A direct launch must give one record, which is how a loss that CUPTI does not count comes to light.
  void expect_launch(uint32_t thread) { expected_.add(thread, 1); }
  void retract_launch(uint32_t thread) { expected_.add(thread, -1); }
  [[nodiscard]] bool is_caught_up() const { return outstanding() == 0; }
  // Whether records are outstanding although CUPTI holds no buffer of ours to put them in.
  [[nodiscard]] bool lacks_buffers() const { return buffers_.lent_bytes() == 0 && !is_caught_up(); }
  [[nodiscard]] uint64_t buffers_returned() const { return buffers_.returns(); }
  // Counts what is still outstanding as lost, and ignores later records.
  void count_missing_as_lost();

 private:
  static void lend_buffer(uint8_t** buffer, size_t* size, size_t* max_records);
  static void take_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size,
                          size_t valid_size);
  void read_buffer(uint8_t* buffer, size_t valid_size);
  void count_dropped();
  [[nodiscard]] uint64_t outstanding() const;
  Configuration* configuration_of(const CUpti_ActivityKernel9& record, const Shape& shape);
  void add_graph(const CUpti_ActivityGraphTrace2& record);
  std::optional<GpuWork> launch_of(const CUpti_ActivityKernel9& record);
  template <typename Row, typename Record>
  std::optional<Row> row_of(const Record& record, const std::optional<PendingCalls::Call>& call);
  template <typename Record>
  std::optional<GpuWork> transfer_of(const Record& record, wire::TransferKind kind, bool pinned);
  const Device* device_of(uint32_t context_uid, uint32_t ordinal);

  const Api& api_;
  Recording& recording_;
  GraphRecords& graph_records_;
  Counters& counters_;
  PendingCalls calls_;
  CapturedSites captured_sites_;
  ShardedCount expected_;
  BufferPool buffers_;
  std::atomic<uint64_t> received_{0};
  std::atomic<uint64_t> dropped_{0};
  std::atomic<bool> is_closed_{false};
  // The configurations that recent records with no callback, such as a graph's, resolved to. Each is checked
  // before it is used.
  std::array<std::atomic<Configuration*>, 4096> recent_{};
  std::mutex mutex_;
  std::map<uint32_t, const Device*> devices_;
};

}  // namespace warpwise::inject::cupti
