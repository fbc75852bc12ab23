#pragma once

#include "reporter/analysis/analysis.h"
#include "reporter/analysis/memory_history.h"

namespace warpwise::reporter {

// What held each GPU's memory: at the peak, as it grew, and when it ran out.
class MemoryAnalysis {
 public:
  explicit MemoryAnalysis(const ReadOptions& options)
      : window_(options.window), keeps_spans_(options.with_charts) {}
  static bool is_wanted(const ReadOptions& options) { return options.with_time && options.with_memory; }
  // Throws InputError.
  void add(Source& source, Rows<proto::MemoryEvent> events);
  void add(Source& source, Rows<proto::Launch> launches);
  void merge(MemoryAnalysis& file, const Moves& moves);
  void snapshot(const Analyses& all, Summary& summary) const;

  // What was live at the peak of each of the process's GPUs. Empty if that is unknown.
  [[nodiscard]] std::vector<MemoryHistory::Holding> at_peaks(const Process& process) const;

 private:
  struct OfProcess {
    std::vector<MemoryHistory> files;
    uint64_t last_launch_ns = 0;  // of the call
  };
  [[nodiscard]] std::vector<const MemoryHistory*> files_of(const Process& process) const;

  Window window_;
  bool keeps_spans_;
  std::unordered_map<const Process*, OfProcess> processes_;
};

}  // namespace warpwise::reporter
