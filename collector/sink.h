#pragma once

#include <string>
#include <string_view>

#include "proto/batch.h"

namespace warpwise::collector {

// Numbers a collector's connections. A process that connects again has a new one.
using StreamId = uint64_t;

// Where a collector puts what it takes. Calls come from more than one thread.
class Sink {
 public:
  virtual ~Sink() = default;

  // `framed` is the batch as it came. Throwing InputError drops the stream.
  virtual void receive(StreamId stream, const proto::Batch& batch, std::string_view framed) = 0;
  // A call stack with names and lines. It may come after its stream has ended.
  virtual void add_resolved(StreamId /*stream*/, const proto::Batch& /*batch*/) {}
  // `was_cut_off`: the collector ended it, and the process runs on.
  virtual void end_stream(StreamId /*stream*/, bool /*was_cut_off*/) {}
  virtual void add_note(wire::Note::Kind /*kind*/, const std::string& /*text*/) {}
  // For `top`. Empty unless this sink keeps one.
  virtual std::string recent_trace(uint64_t /*span_ns*/) { return ""; }
};

}  // namespace warpwise::collector
