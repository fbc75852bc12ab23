#include "collector/trace_writer.h"

#include <unistd.h>

#include <system_error>

#include "collector/own_batches.h"
#include "os/output_file.h"

namespace warpwise::collector {

TraceWriter::TraceWriter(std::string path)
    : path_(std::move(path)), is_new_(access(path_.c_str(), F_OK) != 0), descriptor_(os::claim_file(path_)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
}

TraceWriter::~TraceWriter() {
  if (is_new_ && !has_begun_) unlink(path_.c_str());
  close(descriptor_);
}

void TraceWriter::begin() {
  const std::lock_guard lock(mutex_);
  if (has_begun_) return;
  has_begun_ = true;
  if (!os::clear_file(descriptor_)) error_ = errno;
  write(proto::stream_header());
}

void TraceWriter::write(std::string_view bytes) {
  if (error_ != 0) return;
  if (os::reserve_room(descriptor_, size_ + bytes.size() + kClosingBytes) &&
      os::write_all(descriptor_, bytes)) {
    size_ += bytes.size();
  } else {
    error_ = errno;
  }
}

void TraceWriter::add(const proto::Batch& batch) {
  const std::lock_guard lock(mutex_);
  write(frames_.encode(batch.serialised()));
}

// So `top` can start near the end of a long trace. It takes at most a hundredth of the file.
void TraceWriter::restate() {
  std::string framed = ingest::restatement_mark();
  for (const auto& [id, stream] : streams_) {
    const auto& [so_far, counts] = stream;
    framed += so_far.definitions(frames_, counts, true) + so_far.live_memory(frames_, true);
  }
  write(framed);
  restates_at_bytes_ = size_ + std::max<uint64_t>(kRestateEveryBytes, 100 * framed.size());
}

void TraceWriter::add_resolved(StreamId stream, const proto::Batch& batch) {
  add(batch);
  const std::lock_guard lock(mutex_);
  if (const auto open = streams_.find(stream); open != streams_.end())
    open->second.first.add_definitions(batch);
}

void TraceWriter::end_stream(StreamId stream, bool /*was_cut_off*/) {
  const std::lock_guard lock(mutex_);
  streams_.erase(stream);
}

void TraceWriter::receive(StreamId stream, const proto::Batch& batch, std::string_view framed) {
  const std::lock_guard lock(mutex_);
  if (size_ >= restates_at_bytes_) restate();
  auto& [so_far, counts] =
      streams_.try_emplace(stream, ingest::Introduction(batch.records.process_id()), batch.counts)
          .first->second;
  so_far.add(batch);
  counts = batch.counts;
  write(framed);
  uint64_t& counted = launch_counts_[batch.records.process_id()];
  counted = std::max(counted, batch.earlier.of<proto::Launch>());
  const uint64_t total = batch.counts.of<proto::Launch>();
  if (total <= counted) return;
  if (error_ != 0) unwritten_launches_ += total - counted;
  counted = total;
}

void TraceWriter::add_note(wire::Note::Kind kind, const std::string& text) { add(note_batch(kind, text)); }

void TraceWriter::end() {
  add(trace_end_batch());
  const std::lock_guard lock(mutex_);
  if (error_ == 0 || lseek(descriptor_, static_cast<off_t>(size_), SEEK_SET) < 0) return;
  // This replaces any frame that was cut.
  proto::Batch last = unwritten_batch(unwritten_launches_, "the trace could not be written to its end (" +
                                                               std::generic_category().message(error_) + ")");
  last.records.set_trace_end(true);
  const std::string framed = (size_ == 0 ? proto::stream_header() : "") + frames_.encode(last.serialised());
  if (os::write_all(descriptor_, framed)) size_ += framed.size();
  [[maybe_unused]] const int result = ftruncate(descriptor_, static_cast<off_t>(size_));
}

std::optional<std::string> TraceWriter::failure() const {
  const std::lock_guard lock(mutex_);
  return error_ == 0 ? std::nullopt : std::optional(std::generic_category().message(error_));
}

}  // namespace warpwise::collector
