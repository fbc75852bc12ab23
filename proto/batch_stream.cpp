#include "proto/batch_stream.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "proto/frame.h"
#include "text/input_error.h"

namespace warpwise::proto {
namespace {

google::protobuf::io::CodedInputStream input_of(std::string_view bytes) {
  return google::protobuf::io::CodedInputStream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
}

// What parsing a batch would build.
struct BatchSize {
  size_t records = 0;
  size_t cells = 0;
};

// Calls `visit` with the number and the content of each field. The content of a plain number is empty.
template <typename Visit>
void for_each_field(std::string_view message, Visit visit) {
  using Wire = google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream input = input_of(message);
  while (const uint32_t tag = input.ReadTag()) {
    const bool has_length = Wire::GetTagWireType(tag) == Wire::WIRETYPE_LENGTH_DELIMITED;
    int size = 0;
    if (!(has_length ? input.ReadVarintSizeAsInt(&size) && input.Skip(size) : Wire::SkipField(&input, tag)))
      throw InputError("a batch is malformed");
    visit(Wire::GetTagFieldNumber(tag), message.substr(input.CurrentPosition() - size, size));
  }
}

void check_limits(std::string_view batch) {
  // A record takes two bytes at the least, and a cell one.
  if (batch.size() <= std::min(2 * kMaxBatchRecords, kMaxBatchCells)) return;
  BatchSize size;
  const auto count_record = [&](int /*number*/, std::string_view /*content*/) {
    if (++size.records > kMaxBatchRecords)
      throw InputError("a batch has more than the limit of 524,288 records");
  };
  const auto count_cells = [&](int /*number*/, std::string_view column) {
    const size_t last_bytes = std::ranges::count_if(column, [](char byte) { return (byte & 0x80) == 0; });
    size.cells += std::max<size_t>(last_bytes, 1);
    if (size.cells > kMaxBatchCells) throw InputError("a batch has more than the limit of 4,194,304 cells");
  };
  static_assert(+wire::Launches::kSubmissionsFieldNumber == +wire::Transfers::kSubmissionsFieldNumber);
  const auto count_work_cells = [&](int number, std::string_view content) {
    if (number == wire::Launches::kSubmissionsFieldNumber) for_each_field(content, count_cells);
    count_cells(number, number == wire::Launches::kSubmissionsFieldNumber ? "" : content);
  };
  for_each_field(batch, [&](int number, std::string_view content) {
    count_record(number, content);
    switch (number) {
      case wire::Batch::kLaunchesFieldNumber:
      case wire::Batch::kTransfersFieldNumber: return for_each_field(content, count_work_cells);
      case wire::Batch::kCallsFieldNumber:
      case wire::Batch::kSpansFieldNumber: return for_each_field(content, count_cells);
      case wire::Batch::kCallStacksFieldNumber:
      case wire::Batch::kSitesFieldNumber:
      case wire::Batch::kRunStartFieldNumber: return for_each_field(content, count_record);
      default: return;
    }
  });
}

bool are_even(int rows, std::initializer_list<int> sizes) {
  return std::ranges::all_of(sizes, [&](int size) { return size == 0 || size == rows; });
}

template <typename Columns>
bool has_even_columns(const Columns& columns, int rows, std::initializer_list<int> own_sizes) {
  const wire::Submissions& calls = columns.submissions();
  return are_even(rows, own_sizes) &&
         are_even(rows, {calls.thread_size(), calls.start_gap_ns_size(), calls.site_size()}) &&
         are_even(rows, {columns.start_gap_ns_size(), columns.duration_ns_size(), columns.stream_size(),
                         columns.flags_size(), columns.host_ns_size(), columns.range_size()});
}

template <typename Columns, typename Row>
void append_timed_row(Columns& columns, const Row& row, RowOrigin& origin) {
  if (columns.start_gap_ns().empty()) origin = {};
  columns.add_start_gap_ns(static_cast<int64_t>(row.start_ns - origin.end_ns));
  columns.add_duration_ns(row.duration_ns);
  columns.add_stream(row.stream);
  columns.add_flags(row.flags);
  columns.add_host_ns(row.host_ns);
  columns.add_range(row.range);
  origin.end_ns = row.start_ns + row.duration_ns;

  const Submission& call = row.submission;
  if (call.thread == 0 && !columns.has_submissions()) return;
  wire::Submissions& calls = *columns.mutable_submissions();
  const int earlier_rows = columns.start_gap_ns_size() - 1;
  calls.mutable_thread()->Resize(earlier_rows, 0);
  calls.mutable_start_gap_ns()->Resize(earlier_rows, 0);
  calls.mutable_site()->Resize(earlier_rows, 0);
  const uint64_t call_ns = call.thread == 0 ? origin.call_ns : call.start_ns;
  calls.add_thread(call.thread);
  calls.add_start_gap_ns(static_cast<int64_t>(call_ns - std::exchange(origin.call_ns, call_ns)));
  calls.add_site(call.site);
}

}  // namespace

void parse_batch(std::string_view bytes, wire::Batch& batch) {
  check_limits(bytes);
  // Clearing a batch would free its columns, and growing them anew takes longer than filling them.
  wire::Launches* kept = batch.release_launches();
  batch.Clear();
  batch.set_allocated_launches(kept);
  if (kept != nullptr) kept->Clear();
  google::protobuf::io::CodedInputStream input = input_of(bytes);
  if (!batch.MergeFromCodedStream(&input) || !input.ConsumedEntireMessage())
    throw InputError("a batch is malformed");
  const wire::Launches& launches = batch.launches();
  const wire::Transfers& transfers = batch.transfers();
  const wire::Spans& spans = batch.spans();
  const wire::Calls& calls = batch.calls();
  if (!has_even_columns(launches, launches.configuration_size(), {launches.weight_size()}) ||
      !has_even_columns(transfers, transfers.device_size(),
                        {transfers.kind_size(), transfers.bytes_size()}) ||
      !are_even(spans.range_size(), {spans.start_gap_ns_size(), spans.duration_ns_size(), spans.thread_size(),
                                     spans.name_bytes_size()}) ||
      !are_even(calls.thread_size(), {calls.start_gap_ns_size(), calls.duration_ns_size(), calls.kind_size(),
                                      calls.site_size()})) {
    throw InputError("a batch has columns of different lengths");
  }
  if (launches.configuration().empty()) batch.clear_launches();
}

std::optional<std::string> read_trace(std::istream& stream, const BatchHandler& handle) {
  FrameDecoder decoder;
  wire::Batch batch;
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
      ended = batch.trace_end();
      handle(batch);
    }
  }
  if (stream.bad()) throw InputError("reading it failed");
  if (!decoder.has_header()) throw InputError("it ends within its header, so it holds nothing");
  if (!decoder.is_between_frames()) return "it ends in the middle of a batch";
  if (!ended) return "it has no end record";
  return std::nullopt;
}

void RowAppender::append(const Launch& launch) {
  wire::Launches& columns = *batch_.mutable_launches();
  append_timed_row(columns, launch, launch_origin_);
  columns.add_configuration(launch.configuration);
  columns.add_weight(launch.weight);
}

void RowAppender::append(const Transfer& transfer) {
  wire::Transfers& columns = *batch_.mutable_transfers();
  append_timed_row(columns, transfer, transfer_origin_);
  columns.add_device(transfer.device);
  columns.add_kind(transfer.kind);
  columns.add_bytes(transfer.bytes);
}

void RowAppender::append(const Span& span) {
  wire::Spans& columns = *batch_.mutable_spans();
  if (columns.range().empty()) span_end_ns_ = 0;
  columns.add_range(span.range);
  columns.add_start_gap_ns(static_cast<int64_t>(span.start_ns - span_end_ns_));
  columns.add_duration_ns(span.duration_ns);
  columns.add_thread(span.thread);
  columns.add_name_bytes(span.name_bytes);
  span_end_ns_ = span.start_ns + span.duration_ns;
}

void RowAppender::append(const Call& call) {
  wire::Calls& columns = *batch_.mutable_calls();
  if (columns.thread().empty()) call_end_ns_ = 0;
  columns.add_thread(call.thread);
  columns.add_start_gap_ns(static_cast<int64_t>(call.start_ns - call_end_ns_));
  columns.add_duration_ns(call.duration_ns);
  columns.add_kind(call.kind);
  columns.add_site(call.site);
  call_end_ns_ = call.start_ns + call.duration_ns;
}

}  // namespace warpwise::proto
