#include "proto/batch.h"

#include "proto/frame.h"
#include "text/input_error.h"

namespace warpwise::proto {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

bool is_at(const pbf_reader& reader, int field, pbf_wire_type type = pbf_wire_type::length_delimited) {
  return reader.tag_and_type() == protozero::tag_and_type(field, type);
}

void read_earlier(pbf_reader totals, RowCounts& earlier) {
  for (; totals.next(); totals.skip()) {
    for_each_table([&]<typename Row>() {
      if (is_at(totals, Table<Row>::kFields.earlier, pbf_wire_type::varint))
        earlier.of<Row>() = pbf_reader(totals).get_uint64();
    });
  }
}

Measurement read_measurement(pbf_reader fields) {
  using Wire = wire::Measurement;
  Measurement measurement;
  for (; fields.next(); fields.skip()) {
    const uint64_t number = fields.wire_type() == pbf_wire_type::varint ? pbf_reader(fields).get_uint64() : 0;
    if (fields.tag() == Wire::kConfigurationFieldNumber)
      measurement.configuration = static_cast<uint32_t>(number);
    if (fields.tag() == Wire::kCounterSetFieldNumber) measurement.counter_set = static_cast<uint32_t>(number);
    if (fields.tag() == Wire::kHasLaterSetsFieldNumber) measurement.has_later_sets = number != 0;
    for (const Counter& counter : kCounters) {
      if (is_at(fields, counter.field, pbf_wire_type::fixed64))
        measurement.*counter.value = pbf_reader(fields).get_double();
    }
  }
  return measurement;
}

// Returns false if the field belongs to Batch::records.
bool read_own_field(pbf_reader field, Batch& batch) {
  bool is_own = false;
  const auto is = [&](int number, pbf_wire_type type = pbf_wire_type::length_delimited) {
    return !is_own && (is_own = is_at(field, number, type));
  };
  for_each_table([&]<typename Row>() {
    if (is(Table<Row>::kFields.rows)) batch.tables.of<Row>().read(field.get_message());
    if (is(Table<Row>::kFields.count, pbf_wire_type::varint)) batch.counts.of<Row>() = field.get_uint64();
  });
  if (is(wire::Batch::kEarlierFieldNumber)) read_earlier(field.get_message(), batch.earlier);
  if (is(wire::Batch::kMeasurementsFieldNumber))
    batch.measurements.push_back(read_measurement(field.get_message()));
  return is_own;
}

// The field itself, and a stack's frames, a command's words or the files of a kernel's samples.
size_t records_in(pbf_reader field) {
  size_t count = 1;
  if (is_at(field, wire::Batch::kCallStacksFieldNumber) || is_at(field, wire::Batch::kSitesFieldNumber) ||
      is_at(field, wire::Batch::kRunStartFieldNumber) ||
      is_at(field, wire::Batch::kKernelSamplesFieldNumber)) {
    for (pbf_reader parts = field.get_message(); parts.next(); parts.skip()) ++count;
  }
  return count;
}

void read_fields(std::string_view bytes, Batch& batch) {
  std::string records;
  size_t record_count = 0;
  pbf_reader fields(bytes.data(), bytes.size());
  for (const char* start = bytes.data(); fields.next(); start = fields.data().data()) {
    if ((record_count += records_in(fields)) > kMaxBatchRecords)
      throw InputError("a batch has more than the limit of 524,288 records");
    const bool is_own = read_own_field(fields, batch);
    fields.skip();
    if (!is_own) records.append(start, fields.data().data());
  }
  size_t cell_count = 0;
  for_each_table([&]<typename Row>() {
    const std::optional<size_t> cells = batch.tables.of<Row>().count_cells();
    if (!cells) throw InputError("a batch has columns of different lengths");
    if ((cell_count += *cells) > kMaxBatchCells)
      throw InputError("a batch has more than the limit of 4,194,304 cells");
  });
  if (!batch.records.ParseFromString(records)) throw protozero::exception();
}

}  // namespace

void Batch::add_note(wire::Note::Kind kind, const std::string& text) {
  wire::Note& note = *records.add_notes();
  note.set_kind(kind);
  note.set_text(text);
}

void Batch::clear() {
  records.Clear();
  tables.clear();
  earlier = {};
  measurements.clear();
}

std::string Batch::serialised() const {
  std::string bytes = records.SerializeAsString();
  protozero::pbf_writer out(bytes);
  for (const Measurement& measurement : measurements) measurement.write(out);
  tables.write(out, counts, earlier);
  return bytes;
}

void parse_batch(std::string_view bytes, Batch& batch) {
  batch.clear();
  batch.counts = {};
  try {
    read_fields(bytes, batch);
  } catch (const protozero::exception&) {
    throw InputError("a batch is malformed");
  }
}

std::optional<std::string> read_trace(std::istream& stream, const BatchHandler& handle) {
  FrameDecoder decoder;
  Batch batch;
  bool ended = false;
  std::vector<char> piece(size_t{1} << 18);
  while (stream.read(piece.data(), std::ssize(piece)).gcount() > 0) {
    decoder.append({piece.data(), static_cast<size_t>(stream.gcount())});
    while (true) {
      try {
        const auto frame = decoder.next();
        if (!frame) break;
        parse_batch(frame->batch, batch);
      } catch (const InputError& error) {
        if (!decoder.has_header()) throw;
        return std::string(error.what()) + ", and nothing after it was read";
      }
      ended = batch.records.trace_end();
      if (!batch.records.is_restated()) handle(batch);
    }
  }
  if (stream.bad()) throw InputError("reading it failed");
  if (!decoder.has_header()) throw InputError("it ends within its header, so it holds nothing");
  if (!decoder.is_between_frames()) return "it ends in the middle of a batch";
  if (!ended) return "it has no end record";
  return std::nullopt;
}

}  // namespace warpwise::proto
