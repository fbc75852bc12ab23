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

// Room that stays free at the end of a file, so that it can still say what is missing when the disk is full.
inline constexpr size_t kClosingBytes = 512;

inline wire::Batch unwritten_batch(uint64_t launches, const std::string& text) {
  wire::Batch batch = note_batch(wire::Note::INCOMPLETE, text);
  batch.set_unwritten_launches(launches);
  return batch;
}

inline wire::Batch trace_end_batch() {
  wire::Batch batch;
  batch.set_trace_end(true);
  return batch;
}

}  // namespace warpwise::collector
