#pragma once

#include <deque>

#include "ingest/introduction.h"

namespace warpwise::ingest {

// The last seconds of some processes' batches, in bounded memory. Of a very busy process it keeps less.
class RecentBatches {
 public:
  static constexpr uint64_t kLongestNs = 60'000'000'000;

  explicit RecentBatches(uint64_t kept_ns) : kept_ns_(kept_ns) {}

  // `framed` is the batch as it came. Throws InputError.
  void add(const proto::Batch& batch, std::string_view framed);
  // For a process that will send no more, whether or not it has said so.
  void end(uint64_t process_id);
  // A trace of each process's last `span_ns`, or a little more. What is live of its memory comes last.
  [[nodiscard]] std::string trace(uint64_t span_ns);

 private:
  struct Kept {
    std::string framed;
    uint64_t start_ns = 0;
    proto::RowCounts earlier;
    uint64_t work = 0;  // launches and copies
  };
  struct Process {
    Introduction so_far;
    proto::RowCounts counts;
    std::deque<Kept> batches;
    uint64_t work = 0;
    size_t bytes = 0;
    bool has_ended = false;
  };

  void forget_old(Process& process) const;

  uint64_t kept_ns_;
  uint64_t newest_ns_ = 0;
  std::map<uint64_t, Process> processes_;
  proto::FrameEncoder frames_;
};

}  // namespace warpwise::ingest
