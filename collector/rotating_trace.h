#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "collector/sink.h"
#include "collector/trace_parts.h"
#include "ingest/introduction.h"

namespace warpwise::collector {

// Writes streams into a series of traces, each of which can be read alone: docs/trace-format.md says how.
// A batch that cannot be written is counted as lost, and the next is tried.
class RotatingTrace : public Sink {
 public:
  using OnMessage = std::function<void(const std::string&)>;

  // Leaves the files as they are until `begin`. Throws as TraceParts does.
  RotatingTrace(const Rotation& rotation, OnMessage tell);

  void begin();
  void receive(StreamId id, const proto::Batch& batch, std::string_view framed) override;
  void add_resolved(StreamId id, const proto::Batch& batch) override;
  void end_stream(StreamId id, bool was_cut_off) override;
  void add_note(wire::Note::Kind kind, const std::string& text) override;
  // Returns whether everything was written.
  bool finish();

  [[nodiscard]] uint64_t unwritten_launches() const;

 private:
  struct Stream {
    uint64_t process_id = 0;
    ingest::Introduction so_far;
    proto::RowCounts written;
    uint64_t launches = 0;       // its latest running total
    bool is_introduced = false;  // the present file has all its definitions
    bool has_ended = false;
  };

  std::string frame(const proto::Batch& batch);
  std::string introduction(const Stream& stream);
  bool write_for(StreamId id, Stream& stream, std::string_view framed);
  bool write(std::string_view bytes, bool is_closing = false);
  void fail(const std::system_error& error);
  void end_file();

  OnMessage tell_;
  mutable std::mutex mutex_;
  TraceParts parts_;
  proto::FrameEncoder frames_;
  std::map<StreamId, Stream> streams_;
  std::set<StreamId> in_file_;  // ended streams too
  std::string failure_;         // until a note in the trace has told of it
  bool has_failed_ = false;
  bool has_end_record_ = false;  // as the last thing written
  uint64_t unwritten_launches_ = 0;
  uint64_t noted_launches_ = 0;
  uint64_t uncounted_launches_ = 0;  // of streams that ended before a file had their totals
};

}  // namespace warpwise::collector
