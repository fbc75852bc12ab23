#pragma once

#include <functional>
#include <istream>
#include <optional>
#include <string>

#include "proto/rows.h"
#include "text/input_error.h"

namespace warpwise::proto {

using BatchHandler = std::function<void(const wire::Batch&)>;

// Two bytes of a batch can ask for a record of a hundred in memory, so its size alone is no bound.
inline constexpr size_t kMaxBatchRecords = size_t{1} << 19;
inline constexpr size_t kMaxBatchCells = size_t{1} << 22;

// Throws InputError unless `bytes` is a batch within the limits, whose columns are all of one length.
void parse_batch(std::string_view bytes, wire::Batch& batch);

// Hands over every whole batch of a trace, and returns why the trace is cut, if it is. Throws InputError
// if the stream is no trace that this version reads.
std::optional<std::string> read_trace(std::istream& stream, const BatchHandler& handle);

// What a stream has defined under an id. Throws InputError.
template <typename Definitions>
auto& defined(Definitions& definitions, uint32_t id) {
  const auto found = definitions.find(id);
  if (found == definitions.end()) throw InputError("it refers to something that it never defines");
  return found->second;
}

template <typename Column>
auto cell(const Column& column, int row) {
  return column.empty() ? typename Column::value_type{} : column[row];
}

// What the times of a row count from.
struct RowOrigin {
  uint64_t end_ns = 0;
  uint64_t call_ns = 0;
};

// Reads the columns that launches and transfers share, and moves `origin` on to the next row.
template <typename Row, typename Columns>
[[gnu::always_inline]] inline Row timed_row(const Columns& columns, int index, RowOrigin& origin) {
  Row row;
  row.start_ns = origin.end_ns + static_cast<uint64_t>(cell(columns.start_gap_ns(), index));
  row.duration_ns = cell(columns.duration_ns(), index);
  row.stream = cell(columns.stream(), index);
  row.flags = cell(columns.flags(), index);
  row.host_ns = cell(columns.host_ns(), index);
  row.range = cell(columns.range(), index);
  origin.end_ns = row.start_ns + row.duration_ns;
  if (!columns.has_submissions()) return row;
  const wire::Submissions& calls = columns.submissions();
  origin.call_ns += static_cast<uint64_t>(cell(calls.start_gap_ns(), index));
  row.submission = {cell(calls.thread(), index), cell(calls.site(), index), origin.call_ns};
  return row;
}

template <typename Visit>
void for_each_launch(const wire::Launches& columns, Visit visit) {
  RowOrigin origin;
  for (int index = 0; index < columns.configuration_size(); ++index) {
    auto launch = timed_row<Launch>(columns, index, origin);
    launch.configuration = columns.configuration(index);
    launch.weight = cell(columns.weight(), index);
    visit(launch);
  }
}

template <typename Visit>
void for_each_transfer(const wire::Transfers& columns, Visit visit) {
  RowOrigin origin;
  for (int index = 0; index < columns.device_size(); ++index) {
    auto transfer = timed_row<Transfer>(columns, index, origin);
    transfer.device = columns.device(index);
    const auto kind = static_cast<int>(cell(columns.kind(), index));
    if (wire::TransferKind_IsValid(kind)) transfer.kind = static_cast<wire::TransferKind>(kind);
    transfer.bytes = cell(columns.bytes(), index);
    visit(transfer);
  }
}

template <typename Visit>
void for_each_span(const wire::Spans& columns, Visit visit) {
  uint64_t end_ns = 0;
  for (int index = 0; index < columns.range_size(); ++index) {
    const Span span{columns.range(index), end_ns + static_cast<uint64_t>(cell(columns.start_gap_ns(), index)),
                    cell(columns.duration_ns(), index), cell(columns.thread(), index),
                    cell(columns.name_bytes(), index)};
    end_ns = span.start_ns + span.duration_ns;
    visit(span);
  }
}

template <typename Visit>
void for_each_call(const wire::Calls& columns, Visit visit) {
  uint64_t end_ns = 0;
  for (int index = 0; index < columns.thread_size(); ++index) {
    const auto kind = static_cast<int>(cell(columns.kind(), index));
    const Call call{columns.thread(index),
                    end_ns + static_cast<uint64_t>(cell(columns.start_gap_ns(), index)),
                    cell(columns.duration_ns(), index),
                    wire::CallKind_IsValid(kind) ? static_cast<wire::CallKind>(kind) : wire::CALL_OTHER,
                    cell(columns.site(), index)};
    end_ns = call.start_ns + call.duration_ns;
    visit(call);
  }
}

// Fills the columns of a batch row by row.
class RowAppender {
 public:
  explicit RowAppender(wire::Batch& batch) : batch_(batch) {}
  void append(const Launch& launch);
  void append(const Transfer& transfer);
  void append(const Span& span);
  void append(const Call& call);

 private:
  wire::Batch& batch_;
  RowOrigin launch_origin_;
  RowOrigin transfer_origin_;
  uint64_t call_end_ns_ = 0;
  uint64_t span_end_ns_ = 0;
};

}  // namespace warpwise::proto
