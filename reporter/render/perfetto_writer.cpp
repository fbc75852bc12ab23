#include "reporter/render/perfetto_writer.h"

#include <protozero/pbf_writer.hpp>
#include <utility>

#include "reporter/model/end_of.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

using protozero::pbf_writer;

// The field numbers of Perfetto's trace format, by message.
enum Trace : uint8_t { kPacket = 1 };
enum TracePacket : uint8_t {
  kTimestamp = 8,
  kSequenceId = 10,
  kTrackEvent = 11,
  kInternedData = 12,
  kSequenceFlags = 13,
  kTrackDescriptor = 60
};
enum TrackDescriptor : uint8_t {
  kUuid = 1,
  kTrackName = 2,
  kParentUuid = 5,
  kCounter = 8,
  kChildOrdering = 11
};
enum CounterDescriptor : uint8_t { kCounterUnit = 3 };
enum TrackEvent : uint8_t {
  kAnnotations = 4,
  kType = 9,
  kEventNameId = 10,
  kTrackUuid = 11,
  kCounterValue = 30
};
enum DebugAnnotation : uint8_t {
  kAnnotationNameId = 1,
  kUintValue = 3,
  kDoubleValue = 5,
  kStringValueId = 17
};
enum InternedData : uint8_t { kEventNames = 2, kAnnotationNames = 3, kAnnotationStrings = 29 };
enum InternedString : uint8_t { kInternedId = 1, kInternedText = 2 };

// And the values of its enumerations.
enum EventType : uint8_t { kSliceBegin = 1, kSliceEnd = 2, kInstant = 3, kCounterEvent = 4 };
enum CounterUnit : uint8_t { kUnitOfBytes = 3 };
enum SequenceFlag : uint8_t { kStateCleared = 1, kNeedsState = 2 };
enum ChildOrdering : uint8_t { kByName = 1 };

}  // namespace

PerfettoWriter::PerfettoWriter(std::ostream& out) : out_(out) {
  packet([](pbf_writer& /*fields*/) {});
}

template <typename Fill>
void PerfettoWriter::packet(Fill fill) {
  packet_.clear();
  {
    pbf_writer trace(packet_);
    pbf_writer fields(trace, kPacket);
    fields.add_uint32(kSequenceId, 1);
    fields.add_uint32(kSequenceFlags, std::exchange(has_begun_, true) ? kNeedsState : kStateCleared);
    fill(fields);
  }
  out_ << packet_;
}

PerfettoWriter::Id PerfettoWriter::add_track(Id parent, const std::string& name, bool counts_bytes) {
  packet([&](pbf_writer& fields) {
    pbf_writer track(fields, kTrackDescriptor);
    track.add_uint64(kUuid, ++tracks_);
    track.add_string(kTrackName, printable(name));
    if (parent != 0) track.add_uint64(kParentUuid, parent);
    track.add_enum(kChildOrdering, kByName);
    if (counts_bytes) pbf_writer(track, kCounter).add_enum(kCounterUnit, kUnitOfBytes);
  });
  return tracks_;
}

PerfettoWriter::Id PerfettoWriter::intern(Table& table, uint32_t field, const std::string& text) {
  const auto [known, added] = table.try_emplace(text, table.size() + 1);
  const Id id = known->second;
  if (!added) return id;
  packet([&](pbf_writer& fields) {
    pbf_writer tables(fields, kInternedData);
    pbf_writer entry(tables, field);
    entry.add_uint64(kInternedId, id);
    entry.add_string(kInternedText, printable(text));
  });
  return id;
}

PerfettoWriter::Id PerfettoWriter::event_name(const std::string& name) {
  return intern(event_names_, kEventNames, name);
}

template <typename Fill>
void PerfettoWriter::add_argument(Arguments& arguments, const std::string& name, Fill fill) {
  pbf_writer fields(arguments.bytes);
  pbf_writer annotation(fields, kAnnotations);
  annotation.add_uint64(kAnnotationNameId, intern(argument_names_, kAnnotationNames, name));
  fill(annotation);
}

void PerfettoWriter::add_count(Arguments& arguments, const std::string& name, uint64_t value) {
  add_argument(arguments, name, [&](pbf_writer& annotation) { annotation.add_uint64(kUintValue, value); });
}

void PerfettoWriter::add_fraction(Arguments& arguments, const std::string& name, double value) {
  add_argument(arguments, name, [&](pbf_writer& annotation) { annotation.add_double(kDoubleValue, value); });
}

void PerfettoWriter::add_text(Arguments& arguments, const std::string& name, const std::string& value) {
  add_argument(arguments, name, [&](pbf_writer& annotation) {
    annotation.add_uint64(kStringValueId, intern(argument_texts_, kAnnotationStrings, value));
  });
}

// The track that fell free last is taken, which leaves the others for rows that come out of order.
PerfettoWriter::Id PerfettoWriter::free_track(Row& row, uint64_t start_ns, uint64_t end_ns) {
  const auto busy = row.tracks.upper_bound(start_ns);
  if (busy == row.tracks.begin()) return row.tracks.emplace(end_ns, add_track(row.parent, row.name))->second;
  auto track = row.tracks.extract(std::prev(busy));
  track.key() = end_ns;
  return row.tracks.insert(std::move(track))->second;
}

void PerfettoWriter::event(int type, Id track, uint64_t time_ns, Id name, const Arguments& arguments) {
  event_ = arguments.bytes;
  pbf_writer event(event_);
  event.add_enum(kType, type);
  event.add_uint64(kTrackUuid, track);
  if (name != 0) event.add_uint64(kEventNameId, name);
  packet([&](pbf_writer& fields) {
    fields.add_uint64(kTimestamp, time_ns);
    fields.add_message(kTrackEvent, event_);
  });
}

void PerfettoWriter::slice(Row& row, uint64_t start_ns, uint64_t duration_ns, Id name,
                           const Arguments& arguments) {
  const uint64_t end_ns = end_of(start_ns, duration_ns);
  const Id track = free_track(row, start_ns, end_ns);
  event(kSliceBegin, track, start_ns, name, arguments);
  event(kSliceEnd, track, end_ns, 0, {});
}

void PerfettoWriter::counter(Id track, uint64_t time_ns, uint64_t value) {
  Arguments fields;
  pbf_writer(fields.bytes).add_uint64(kCounterValue, value);
  event(kCounterEvent, track, time_ns, 0, fields);
}

void PerfettoWriter::instant(Row& row, uint64_t time_ns, Id name, const Arguments& arguments) {
  event(kInstant, free_track(row, time_ns, time_ns), time_ns, name, arguments);
}

}  // namespace warpwise::reporter
