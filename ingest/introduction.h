#pragma once

#include "ingest/memory_ledger.h"
#include "proto/frame.h"

namespace warpwise::ingest {

// What a reader must be told of a process before it can start in the middle of its batches.
class Introduction {
 public:
  explicit Introduction(uint64_t process_id) : process_id_(process_id) {}

  // The process's batches, in order. Throws InputError if it defines too much, or at an impossible
  // allocation.
  void add(const proto::Batch& batch);
  // For a batch that the collector has made, such as one with resolved call stacks.
  void add_definitions(const proto::Batch& batch);

  // Each gives frames. `earlier` are the running counts at which the reader starts.
  [[nodiscard]] std::string definitions(proto::FrameEncoder& frames, const proto::RowCounts& earlier,
                                        bool is_restated = false) const;
  [[nodiscard]] std::string live_memory(proto::FrameEncoder& frames, bool is_restated = false) const;
  // A frame that says that the process goes on elsewhere.
  [[nodiscard]] std::string continuation(proto::FrameEncoder& frames) const;

 private:
  uint64_t process_id_;
  std::vector<std::string> definitions_;  // serialised batches
  size_t definition_bytes_ = 0;
  MemoryLedger memory_;
};

// The frame with which a long trace begins to introduce its processes again. It is always the same bytes.
std::string restatement_mark();

}  // namespace warpwise::ingest
