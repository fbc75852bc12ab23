#pragma once

#include <mutex>

#include "collector/sink.h"
#include "ingest/recent_batches.h"

namespace warpwise::collector {

// Keeps the last minute of each stream, for `top`.
class RecentSink : public Sink {
 public:
  void receive(StreamId stream, const proto::Batch& batch, std::string_view framed) override {
    const std::lock_guard lock(mutex_);
    process_ids_[stream] = batch.records.process_id();
    batches_.add(batch, framed);
  }
  void add_resolved(StreamId /*stream*/, const proto::Batch& batch) override {
    const std::lock_guard lock(mutex_);
    batches_.add(batch, "");
  }
  void end_stream(StreamId stream, bool /*was_cut_off*/) override {
    const std::lock_guard lock(mutex_);
    if (const auto ended = process_ids_.extract(stream)) batches_.end(ended.mapped());
  }
  std::string recent_trace(uint64_t span_ns) override {
    const std::lock_guard lock(mutex_);
    return batches_.trace(std::min(span_ns, ingest::RecentBatches::kLongestNs));
  }

 private:
  std::mutex mutex_;
  ingest::RecentBatches batches_{ingest::RecentBatches::kLongestNs};
  std::map<StreamId, uint64_t> process_ids_;
};

}  // namespace warpwise::collector
