#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "collector/sink.h"
#include "reporter/model/pattern.h"

namespace warpwise::collector {

// Keeps each stream's account of time, for Prometheus. docs/clusters.md lists the metrics.
class TimeMetrics : public Sink {
 public:
  explicit TimeMetrics(std::vector<reporter::Pattern> collectives) : collectives_(std::move(collectives)) {}

  void receive(StreamId id, const proto::Batch& batch, std::string_view framed) override;
  void end_stream(StreamId id, bool was_cut_off) override;

  // In Prometheus's text format.
  std::string scrape();

 private:
  class Account;

  std::vector<reporter::Pattern> collectives_;
  std::mutex mutex_;
  std::map<StreamId, std::shared_ptr<Account>> accounts_;
  size_t ended_ = 0;  // of those
};

}  // namespace warpwise::collector
