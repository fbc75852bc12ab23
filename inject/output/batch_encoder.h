#pragma once

#include <functional>
#include <string>

#include "inject/record/catalog.h"
#include "inject/record/event_queue.h"
#include "proto/columns.h"

namespace warpwise::inject {

struct ProcessFacts {
  uint32_t pid = 0;
  std::string host;
  std::string program;
  bool light = false;
  uint32_t driver_version = 0;
  std::optional<uint32_t> rank;
  std::string job;
  bool starts_late = false;
  bool stops_early = false;
  bool is_cut_by_clock = false;
  uint64_t flushed_ns = 0;
};

// Encodes wire::Batch messages without libprotobuf, and hands each to `emit` before it grows large.
class BatchEncoder {
 public:
  using Totals = proto::RowCounts;
  // Gets a batch, and the running totals that it carries.
  using Emit = std::function<void(std::string_view, const Totals&)>;

  // `totals` are of what happened before anything that this encoder is given.
  BatchEncoder(uint64_t process_id, Totals totals, Emit emit)
      : process_id_(process_id), totals_(totals), emit_(std::move(emit)) {}

  void add(const ProcessFacts& process);
  void add(const Catalog::Definitions& definitions);
  void add(const PendingEvents& pending);
  // Says that other files account for the totals so far.
  void add_earlier() { earlier_ = totals_; }
  void add_process_end();
  void add_trace_end(bool process_continues);
  // Emits what is left, if anything.
  void flush();

 private:
  template <typename Message>
  void add_message(int field, const Message& message);
  template <typename Row>
  void add_row(const Row& row);
  void add_row(const GraphLaunch& graph);

  uint64_t process_id_;
  Totals totals_;
  Totals earlier_;
  Emit emit_;
  std::string batch_;
  proto::Tables tables_;
  bool has_losses_ = false;
};

}  // namespace warpwise::inject
