#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "collector/sink.h"
#include "proto/rows.h"

namespace warpwise::collector {

// Adds up streams by kernel, for Prometheus. docs/clusters.md lists the metrics.
class Metrics : public Sink {
 public:
  // What the reports know and this folder does not, so that both say the same.
  struct Rules {
    size_t max_kernels = 0;
    uint64_t shortest_sample_ns = 0;
    std::function<std::string(const std::string& mangled)> name_of;
    std::function<std::optional<double>(const wire::Device&, const wire::Kernel&, const wire::Configuration&)>
        theoretical_occupancy_of;
  };

  explicit Metrics(Rules rules) : rules_(std::move(rules)) {}

  void receive(StreamId id, const wire::Batch& batch, std::string_view framed) override;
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
  struct Kernel {
    wire::Kernel facts;
    std::shared_ptr<Series> series;
  };
  struct Configuration {
    Series* series = nullptr;
    std::optional<double> theoretical;
    std::optional<double> measured;
  };
  struct Stream {
    uint64_t accounted = 0;  // of its running count of launches
    bool has_ended = false;
    std::unordered_map<uint32_t, wire::Device> devices;
    std::unordered_map<uint32_t, Kernel> kernels;
    std::unordered_map<uint32_t, Configuration> configurations;
  };

  std::shared_ptr<Series> series_for(const std::string& mangled);
  bool retire_one();
  void define(Stream& stream, const wire::Batch& batch);
  void add_launch(const Configuration& configuration, const proto::Launch& launch) const;

  Rules rules_;
  std::mutex mutex_;
  std::map<StreamId, Stream> streams_;
  std::map<std::string, std::shared_ptr<Series>> series_;  // by label
  uint64_t scrapes_ = 0;
  uint64_t lost_launches_ = 0;
  uint64_t unfinished_processes_ = 0;
};

}  // namespace warpwise::collector
