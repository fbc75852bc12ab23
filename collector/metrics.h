#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "collector/sink.h"
#include "ingest/definitions.h"
#include "ingest/early_starts.h"
#include "ingest/memory_ledger.h"
#include "ingest/progress.h"

namespace warpwise::collector {

// Adds up streams by kernel, for Prometheus. docs/clusters.md lists the metrics.
class Metrics : public Sink {
 public:
  // Kernels beyond `max_kernels` share one series.
  explicit Metrics(size_t max_kernels) : max_kernels_(max_kernels) {}

  void receive(StreamId id, const proto::Batch& batch, std::string_view framed) override;
  void end_stream(StreamId id, bool was_cut_off) override;

  // In Prometheus's text format.
  std::string scrape(uint64_t unwritten_launches);

 private:
  // Occupancy times GPU time, and that time: their rates' ratio is the mean over any period and grouping.
  struct Weighted {
    double sum_ns = 0;
    double known_ns = 0;
    void add(std::optional<double> occupancy, double gpu_ns);
  };
  struct Series {
    uint64_t launches = 0;
    uint64_t rejected = 0;
    double exact_ns = 0;
    double sampled_ns = 0;
    Weighted theoretical;
    Weighted measured;
    uint64_t last_used = 0;  // in scrapes
    bool has_been_scraped = false;
    bool has_shown_values = false;
  };
  struct Configuration {
    Series* series = nullptr;
    std::optional<double> theoretical;
    std::optional<double> measured;
    uint32_t gpu = 0;
  };
  struct Stream {
    ingest::Interned interned;
    ingest::Definitions<Configuration> definitions;
    ingest::Progress progress;
    ingest::EarlyStarts early_starts;
    uint64_t lost_launches = 0;
    uint32_t pid = 0;
    ingest::MemoryLedger memory;
    std::unordered_map<const ingest::KernelName*, std::shared_ptr<Series>> series;
  };

  std::shared_ptr<Series> series_for(const ingest::KernelName& name);
  bool retire_one();
  void define(Stream& stream, const proto::Batch& batch);
  [[nodiscard]] std::string memory_text() const;
  static void add_launch(const Configuration& configuration, const proto::Launch& launch);

  size_t max_kernels_;
  std::mutex mutex_;
  std::map<StreamId, Stream> streams_;
  std::map<std::string, std::shared_ptr<Series>> series_;  // by label
  uint64_t scrapes_ = 0;
  uint64_t lost_launches_ = 0;
  uint64_t unfinished_processes_ = 0;
};

}  // namespace warpwise::collector
