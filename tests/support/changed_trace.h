#pragma once

#include <fstream>
#include <functional>
#include <string>

#include "proto/batch.h"
#include "proto/frame.h"

namespace warpwise::tests {

// The bytes of the trace at `path`, after `change` has seen each batch.
inline std::string changed_trace(const std::string& path, const std::function<void(proto::Batch&)>& change) {
  std::ifstream original(path);
  std::string trace = proto::stream_header();
  proto::FrameEncoder frames;
  proto::read_trace(original, [&](proto::Batch batch) {
    change(batch);
    trace += frames.encode(batch.serialised());
  });
  return trace;
}

}  // namespace warpwise::tests
