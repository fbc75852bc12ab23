#pragma once

#include <atomic>
#include <deque>
#include <unordered_map>

#include "inject/record/event_queue.h"

namespace warpwise::inject {

// Turns the records of sampled graphs into events. A launch that was traced whole ran what the sample before
// it ran, so it gets a copy of that sample's rows without their times.
class GraphRecords {
 public:
  struct Launch {
    uint32_t graph = 0;
    uint32_t kernels = 0;  // of a sample, as are the copies
    uint32_t copies = 0;
    uint32_t weight = 0;  // 0 unless it is a sample
  };

  GraphRecords(EventQueue& queue, size_t bytes)
      : queue_(queue), capacity_(bytes / (sizeof(Pending) + sizeof(GpuWork))) {}

  [[nodiscard]] bool is_full() const { return held_ >= capacity_; }
  // A graph's launches come in their order. `cancel` takes back one that the driver has refused.
  void expect(uint32_t correlation, const Launch& launch);
  void cancel(uint32_t correlation);
  // Takes the record of a whole graph or of a node. Returns false if it is of no launch that was expected.
  bool add(uint32_t correlation, const GpuWork& record, uint32_t device);
  // The graph will not be launched again.
  void retire(uint32_t graph);

  // Queues launches whose records have all come or, if `is_last`, any. Returns whether it stopped to let the
  // queue be emptied.
  bool queue_finished(uint64_t time_ns, bool is_last);
  [[nodiscard]] bool has_queued_all();
  // The GPU was idle at this time, so a launch that still lacks records soon after will get no more.
  void note_idle(uint64_t time_ns);

 private:
  struct Pending {
    Launch launch;
    uint32_t correlation = 0;
    std::vector<GpuWork> records;
    uint32_t device = 0;        // of the first of those that has one
    uint64_t overtaken_ns = 0;  // when a later launch of the graph was first seen to have a record
  };
  struct Graph {
    std::deque<Pending> launches;
    std::vector<GpuWork> rows;  // of the last sample
    uint32_t kernels = 0;       // among those rows
    uint32_t missing_kernels = 0;
    uint32_t device = 0;            // of the first of those rows that has one
    uint32_t last_correlation = 0;  // the highest that has a record
    bool is_retired = false;
  };

  static bool is_finished(Graph& graph, uint64_t time_ns);
  static void add_sample(Graph& graph, Pending& sample, std::vector<GpuWork>& events);
  void add_whole(const Graph& graph, const Pending& whole, std::vector<GpuWork>& events);

  EventQueue& queue_;
  size_t capacity_;
  std::atomic<size_t> held_{0};  // launches and their records
  std::mutex mutex_;
  std::unordered_map<uint32_t, Graph> graphs_;
  std::unordered_map<uint32_t, std::pair<Graph*, Pending*>> by_correlation_;
};

}  // namespace warpwise::inject
