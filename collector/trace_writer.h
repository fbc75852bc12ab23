#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "collector/sink.h"
#include "ingest/introduction.h"

namespace warpwise::collector {

// A trace file that any thread may add batches to.
class TraceWriter : public Sink {
 public:
  // Claims the file but leaves it as it is until `begin`, so that a failed start replaces nothing.
  // Throws std::system_error; "operation would block" means that another run is writing it.
  explicit TraceWriter(std::string path);
  ~TraceWriter() override;
  TraceWriter(const TraceWriter&) = delete;
  TraceWriter& operator=(const TraceWriter&) = delete;

  void begin();
  void add(const proto::Batch& batch);
  void end();
  void add_note(wire::Note::Kind kind, const std::string& text) override;
  void receive(StreamId stream, const proto::Batch& batch, std::string_view framed) override;
  void add_resolved(StreamId stream, const proto::Batch& batch) override;
  void end_stream(StreamId stream, bool was_cut_off) override;

  [[nodiscard]] const std::string& path() const { return path_; }
  // Why writing stopped. The file then holds what came before, and the number of launches that came after.
  [[nodiscard]] std::optional<std::string> failure() const;

 private:
  static constexpr uint64_t kRestateEveryBytes = uint64_t{16} << 20;

  void write(std::string_view bytes);
  void restate();

  std::string path_;
  bool is_new_;
  bool has_begun_ = false;
  int descriptor_;
  mutable std::mutex mutex_;
  proto::FrameEncoder frames_;
  uint64_t size_ = 0;
  int error_ = 0;
  std::map<uint64_t, uint64_t> launch_counts_;  // by process
  uint64_t unwritten_launches_ = 0;
  std::map<StreamId, std::pair<ingest::Introduction, proto::RowCounts>> streams_;
  uint64_t restates_at_bytes_ = kRestateEveryBytes;
};

}  // namespace warpwise::collector
