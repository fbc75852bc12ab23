#include "ingest/introduction.h"

#include "text/input_error.h"

namespace warpwise::ingest {
namespace {

constexpr size_t kDefinitionBatchBytes = size_t{1} << 20;
constexpr size_t kMaxDefinitionBytes = size_t{256} << 20;

// What a later reader needs of this batch.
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

proto::Batch batch_of(uint64_t process_id, bool is_restated) {
  proto::Batch batch;
  batch.records.set_process_id(process_id);
  batch.records.set_is_restated(is_restated);
  return batch;
}

}  // namespace

void Introduction::add_definitions(const proto::Batch& batch) {
  const proto::Batch kept = definitions_in(batch);
  if (kept.records.ByteSizeLong() == 0 && kept.measurements.empty()) return;
  const std::string bytes = kept.serialised();
  definition_bytes_ += bytes.size();
  if (definitions_.empty() || definitions_.back().size() + bytes.size() > kDefinitionBatchBytes)
    definitions_.emplace_back();
  // Two serialised messages, one after the other, are read as one with the entries of both.
  definitions_.back() += bytes;
}

void Introduction::add(const proto::Batch& batch) {
  if (definition_bytes_ > kMaxDefinitionBytes) throw InputError("it defines more than 256 MiB");
  add_definitions(batch);
  memory_.add(batch);
}

std::string Introduction::definitions(proto::FrameEncoder& frames, const proto::RowCounts& earlier,
                                      bool is_restated) const {
  proto::Batch first = batch_of(process_id_, is_restated);
  const std::string heading = first.serialised();
  first.counts = first.earlier = earlier;
  std::string framed = frames.encode(first.serialised());
  for (const std::string& batch : definitions_) framed += frames.encode(heading + batch);
  return framed;
}

std::string Introduction::live_memory(proto::FrameEncoder& frames, bool is_restated) const {
  proto::Batch live = batch_of(process_id_, is_restated);
  for (const proto::MemoryEvent& event : memory_.statement())
    live.tables.of<proto::MemoryEvent>().append(event);
  return live.tables.empty() ? "" : frames.encode(live.serialised());
}

std::string Introduction::continuation(proto::FrameEncoder& frames) const {
  proto::Batch last = batch_of(process_id_, false);
  last.records.set_process_continues(true);
  return frames.encode(last.serialised());
}

std::string restatement_mark() { return proto::FrameEncoder().encode(batch_of(0, true).serialised()); }

}  // namespace warpwise::ingest
