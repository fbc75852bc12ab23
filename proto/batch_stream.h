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

// Reads the columns that launches and transfers share. `end_ns` carries from one row to the next.
template <typename Row, typename Columns>
Row timed_row(const Columns& columns, int index, uint64_t& end_ns) {
  Row row;
  row.start_ns = end_ns + static_cast<uint64_t>(cell(columns.start_gap_ns(), index));
  row.duration_ns = cell(columns.duration_ns(), index);
  row.stream = cell(columns.stream(), index);
  row.flags = cell(columns.flags(), index);
  row.host_ns = cell(columns.host_ns(), index);
  end_ns = row.start_ns + row.duration_ns;
  return row;
}

template <typename Visit>
void for_each_launch(const wire::Launches& columns, Visit visit) {
  uint64_t end_ns = 0;
  for (int index = 0; index < columns.configuration_size(); ++index) {
    auto launch = timed_row<Launch>(columns, index, end_ns);
    launch.configuration = columns.configuration(index);
    launch.range = cell(columns.range(), index);
    launch.weight = cell(columns.weight(), index);
    visit(launch);
  }
}

template <typename Visit>
void for_each_transfer(const wire::Transfers& columns, Visit visit) {
  uint64_t end_ns = 0;
  for (int index = 0; index < columns.device_size(); ++index) {
    auto transfer = timed_row<Transfer>(columns, index, end_ns);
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

// Fills the columns of a batch row by row.
class RowAppender {
 public:
  explicit RowAppender(wire::Batch& batch) : batch_(batch) {}
  void append(const Launch& launch);
  void append(const Transfer& transfer);
  void append(const Span& span);

 private:
  wire::Batch& batch_;
  uint64_t launch_end_ns_ = 0;
  uint64_t transfer_end_ns_ = 0;
  uint64_t span_end_ns_ = 0;
};

}  // namespace warpwise::proto
