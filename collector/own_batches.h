#pragma once

#include <string>

#include "proto/events.pb.h"

// The batches that a trace gets from the collector, and not from a process.
namespace warpwise::collector {

inline wire::Batch note_batch(wire::Note::Kind kind, const std::string& text) {
  wire::Batch batch;
  wire::Note& note = *batch.add_notes();
  note.set_kind(kind);
  note.set_text(text);
  return batch;
}

inline wire::Batch trace_end_batch() {
  wire::Batch batch;
  batch.set_trace_end(true);
  return batch;
}

}  // namespace warpwise::collector
