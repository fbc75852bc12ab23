#pragma once

#include <map>

#include "proto/tables.h"

namespace warpwise::ingest {

// With programmatic dependent launch, a kernel starts while the one before it in its stream still runs, and
// then waits for it. This leaves each of a process's launches only the time that it adds to its stream.
class EarlyStarts {
 public:
  // Returns the time that it took off.
  uint64_t trim(proto::Launch& launch, uint32_t gpu) {
    // A log may have no streams, and the light mode's times are not the GPU's.
    if (launch.stream == 0 || launch.is(wire::LAUNCH_UNTIMED) || launch.is(wire::LAUNCH_LIGHT)) return 0;
    if (const Stream stream{gpu, launch.stream}; stream != stream_) [[unlikely]] {
      if (others_.size() == kMostStreams) others_.clear();
      others_[std::exchange(stream_, stream)] = last_;
      const auto known = others_.find(stream);
      last_ = known == others_.end() ? Interval() : known->second;
    }
    const Interval own{launch.start_ns, launch.start_ns + launch.duration_ns};
    const Interval before = std::exchange(last_, own);
    // One that ends first has waited for nothing.
    if (own.start_ns < before.start_ns || own.start_ns >= before.end_ns || own.end_ns <= before.end_ns)
      return 0;
    launch.start_ns = before.end_ns;
    launch.duration_ns = own.end_ns - before.end_ns;
    return before.end_ns - own.start_ns;
  }

 private:
  static constexpr size_t kMostStreams = 4096;
  using Stream = std::pair<uint32_t, uint64_t>;
  struct Interval {
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
  };

  Stream stream_;
  Interval last_;  // of that stream
  std::map<Stream, Interval> others_;
};

}  // namespace warpwise::ingest
