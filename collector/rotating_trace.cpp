#include "collector/rotating_trace.h"

#include <utility>

#include "collector/own_batches.h"
#include "text/input_error.h"

namespace warpwise::collector {
namespace {

constexpr size_t kDefinitionBatchBytes = size_t{1} << 20;
constexpr size_t kMaxDefinitionBytes = size_t{256} << 20;
// More than the frame that ends a process, or the file.
constexpr size_t kEndRecordBytes = 48;

// What a later file needs of this batch.
proto::Batch definitions_in(const proto::Batch& batch) {
  const wire::Batch& given = batch.records;
  proto::Batch definitions{.measurements = batch.measurements};
  wire::Batch& kept = definitions.records;
  if (given.has_process()) *kept.mutable_process() = given.process();
  *kept.mutable_devices() = given.devices();
  *kept.mutable_kernels() = given.kernels();
  *kept.mutable_configurations() = given.configurations();
  *kept.mutable_ranges() = given.ranges();
  *kept.mutable_call_stacks() = given.call_stacks();
  *kept.mutable_sites() = given.sites();
  for (const wire::Note& note : given.notes()) {
    if (note.kind() != wire::Note::INCOMPLETE) *kept.add_notes() = note;
  }
  return definitions;
}

proto::Batch continuation_of(uint64_t process_id) {
  proto::Batch batch;
  batch.records.set_process_id(process_id);
  batch.records.set_process_continues(true);
  return batch;
}

}  // namespace

RotatingTrace::RotatingTrace(const Rotation& rotation, OnMessage tell)
    : tell_(std::move(tell)), parts_(rotation, tell_) {}

void RotatingTrace::begin() {
  const std::lock_guard lock(mutex_);
  parts_.start_next();
  parts_.append("");
}

std::string RotatingTrace::frame(const proto::Batch& batch) { return frames_.encode(batch.serialised()); }

void RotatingTrace::remember(Stream& stream, const proto::Batch& batch) {
  proto::Batch kept = definitions_in(batch);
  if (kept.records.ByteSizeLong() == 0 && kept.measurements.empty()) return;
  kept.records.set_process_id(stream.process_id);
  const std::string bytes = kept.serialised();
  stream.definition_bytes += bytes.size();
  if (stream.definitions.empty() || stream.definitions.back().size() + bytes.size() > kDefinitionBatchBytes)
    stream.definitions.emplace_back();
  // Two serialised messages, one after the other, are read as one with the entries of both.
  stream.definitions.back() += bytes;
}

std::string RotatingTrace::introduction(const Stream& stream) {
  proto::Batch first{.counts = stream.written, .earlier = stream.written};
  first.records.set_process_id(stream.process_id);
  std::string framed = frame(first);
  for (const std::string& definitions : stream.definitions) framed += frames_.encode(definitions);
  proto::Batch live;
  live.records.set_process_id(stream.process_id);
  for (const proto::MemoryEvent& event : stream.memory.statement())
    live.tables.of<proto::MemoryEvent>().append(event);
  return live.tables.empty() ? framed : framed + frame(live);
}

void RotatingTrace::receive(StreamId id, const proto::Batch& batch, std::string_view framed) {
  const std::lock_guard lock(mutex_);
  Stream& stream = streams_.try_emplace(id, Stream{batch.records.process_id(), batch.earlier}).first->second;
  if (stream.definition_bytes > kMaxDefinitionBytes) throw InputError("it defines more than 256 MiB");
  stream.launches = std::max(stream.launches, batch.counts.of<proto::Launch>());
  if (write_for(id, stream, framed)) {
    proto::for_each_table([&]<typename Row>() {
      stream.written.of<Row>() = std::max(stream.written.of<Row>(), batch.counts.of<Row>());
    });
    stream.has_ended = stream.has_ended || batch.records.process_end();
  } else {
    unwritten_launches_ += batch.tables.of<proto::Launch>().size();
  }
  remember(stream, batch);
  for (const wire::Device& device : batch.records.devices()) stream.ordinals[device.id()] = device.ordinal();
  stream.memory.add(batch, [&](uint32_t device) { return stream.ordinals[device]; });
}

void RotatingTrace::add_resolved(StreamId id, const proto::Batch& batch) {
  const std::lock_guard lock(mutex_);
  const auto open = streams_.find(id);
  if (open != streams_.end()) remember(open->second, batch);
  if (in_file_.contains(id) && (open == streams_.end() || open->second.is_introduced)) write(frame(batch));
}

void RotatingTrace::end_stream(StreamId id, bool was_cut_off) {
  const std::lock_guard lock(mutex_);
  const auto found = streams_.find(id);
  if (found == streams_.end()) return;
  Stream& stream = found->second;
  // One that just stopped must appear in this file too, since the last said that it would go on. Its total
  // covers any batch that could not be written.
  proto::Batch last = continuation_of(stream.process_id);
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
    if (in_file_.contains(id) && !stream.has_ended) records += frame(continuation_of(stream.process_id));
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
