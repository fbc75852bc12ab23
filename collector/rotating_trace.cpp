#include "collector/rotating_trace.h"

#include <utility>

#include "collector/own_batches.h"

namespace warpwise::collector {
namespace {

// More than the frame that ends a process, or the file.
constexpr size_t kEndRecordBytes = 48;

}  // namespace

RotatingTrace::RotatingTrace(const Rotation& rotation, OnMessage tell)
    : tell_(std::move(tell)), parts_(rotation, tell_) {}

void RotatingTrace::begin() {
  const std::lock_guard lock(mutex_);
  parts_.start_next();
  parts_.append("");
}

std::string RotatingTrace::frame(const proto::Batch& batch) { return frames_.encode(batch.serialised()); }

std::string RotatingTrace::introduction(const Stream& stream) {
  return stream.so_far.definitions(frames_, stream.written) + stream.so_far.live_memory(frames_);
}

void RotatingTrace::receive(StreamId id, const proto::Batch& batch, std::string_view framed) {
  const std::lock_guard lock(mutex_);
  const uint64_t process_id = batch.records.process_id();
  Stream& stream =
      streams_.try_emplace(id, Stream{process_id, ingest::Introduction(process_id), batch.earlier})
          .first->second;
  stream.launches = std::max(stream.launches, batch.counts.of<proto::Launch>());
  if (write_for(id, stream, framed)) {
    proto::for_each_table([&]<typename Row>() {
      stream.written.of<Row>() = std::max(stream.written.of<Row>(), batch.counts.of<Row>());
    });
    stream.has_ended = stream.has_ended || batch.records.process_end();
  } else {
    unwritten_launches_ += batch.tables.of<proto::Launch>().size();
  }
  stream.so_far.add(batch);
}

void RotatingTrace::add_resolved(StreamId id, const proto::Batch& batch) {
  const std::lock_guard lock(mutex_);
  const auto open = streams_.find(id);
  if (open != streams_.end()) open->second.so_far.add_definitions(batch);
  if (in_file_.contains(id) && (open == streams_.end() || open->second.is_introduced)) write(frame(batch));
}

void RotatingTrace::end_stream(StreamId id, bool was_cut_off) {
  const std::lock_guard lock(mutex_);
  const auto found = streams_.find(id);
  if (found == streams_.end()) return;
  Stream& stream = found->second;
  // One that just stopped must appear in this file too, since the last said that it would go on. Its total
  // covers any batch that could not be written.
  proto::Batch last;
  last.records.set_process_id(stream.process_id);
  last.records.set_process_continues(was_cut_off);
  last.counts.of<proto::Launch>() = stream.launches;
  if (!stream.has_ended && !write_for(id, stream, frame(last))) {
    in_file_.erase(id);
    uncounted_launches_ += stream.launches - std::min(stream.launches, stream.written.of<proto::Launch>());
  }
  streams_.erase(found);
}

void RotatingTrace::add_note(wire::Note::Kind kind, const std::string& text) {
  const std::lock_guard lock(mutex_);
  tell_(text);
  write(frame(note_batch(kind, text)));
}

bool RotatingTrace::write_for(StreamId id, Stream& stream, std::string_view framed) {
  std::string introduced = stream.is_introduced ? "" : introduction(stream);
  if (parts_.is_too_full_for(introduced.size() + framed.size() + (streams_.size() + 1) * kEndRecordBytes)) {
    end_file();
    try {
      parts_.start_next();
    } catch (const std::system_error& error) {
      fail(error);
      return false;
    }
    introduced = introduction(stream);
  }
  stream.is_introduced = introduced.empty() ? write(framed) : write(introduced.append(framed));
  if (stream.is_introduced) in_file_.insert(id);
  return stream.is_introduced;
}

bool RotatingTrace::write(std::string_view bytes, bool is_closing) {
  has_end_record_ = false;
  try {
    if (failure_.empty()) {
      parts_.append(bytes, is_closing);
      return true;
    }
    const std::string text = "the collector left out " +
                             std::to_string(unwritten_launches_ - noted_launches_) +
                             " launches while it could not write (" + failure_ + ")";
    parts_.append(frame(unwritten_batch(uncounted_launches_, text)).append(bytes), is_closing);
    uncounted_launches_ = 0;
    tell_(text);
    failure_.clear();
    noted_launches_ = unwritten_launches_;
    return true;
  } catch (const std::system_error& error) {
    fail(error);
    return false;
  }
}

void RotatingTrace::fail(const std::system_error& error) {
  has_failed_ = true;
  if (std::exchange(failure_, error.code().message()).empty())
    tell_(std::string(error.what()) + ". Launches are counted as lost until that is mended");
}

void RotatingTrace::end_file() {
  // The next file could not be started, and this one must not grow with each attempt.
  if (has_end_record_) return;
  std::string records;
  for (auto& [id, stream] : streams_) {
    if (in_file_.contains(id) && !stream.has_ended) records += stream.so_far.continuation(frames_);
    stream.is_introduced = false;
  }
  in_file_.clear();
  has_end_record_ = write(records + frame(trace_end_batch()));
}

bool RotatingTrace::finish() {
  const std::lock_guard lock(mutex_);
  end_file();
  if (!failure_.empty() && !has_end_record_) write(frame(trace_end_batch()), true);
  return !has_failed_;
}

uint64_t RotatingTrace::unwritten_launches() const {
  const std::lock_guard lock(mutex_);
  return unwritten_launches_;
}

}  // namespace warpwise::collector
