#pragma once

#include <array>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <utility>

#include "proto/tables.h"

// The one encoder and decoder of tables. It needs no libprotobuf, which must stay out of the application.
namespace warpwise::proto {

// The rows of one table in one batch, held as the packed columns of the wire.
template <typename Row>
class Columns {
 public:
  [[nodiscard]] size_t size() const { return rows_; }

  void append(const Row& row) {
    for_each_column([&]<size_t kIndex>() {
      const uint64_t cell = cell_of<kIndex>(row, origin_);
      protozero::add_varint_to_buffer(&packed_[kIndex], cell);
      has_value_[kIndex] = has_value_[kIndex] || cell != 0;
    });
    origin_.end_ns = row.start_ns + row.duration_ns;
    ++rows_;
  }

  template <typename Visit>
  void for_each(Visit visit, size_t most_rows = SIZE_MAX) const {
    std::array<const char*, kCount> next;
    std::ranges::transform(packed_, next.begin(), [](const std::string& bytes) { return bytes.data(); });
    Origin origin;
    for (size_t left = std::min(rows_, most_rows); left > 0; --left) {
      Row row;
      for_each_column([&]<size_t kIndex>() {
        const char* end = packed_[kIndex].data() + packed_[kIndex].size();
        set_cell<kIndex>(row, origin, next[kIndex] == end ? 0 : protozero::decode_varint(&next[kIndex], end));
      });
      origin.end_ns = row.start_ns + row.duration_ns;
      visit(row);
    }
  }

  // Leaves out each column of zeros, and a table with no rows.
  void write(protozero::pbf_writer& batch) const {
    if (rows_ == 0) return;
    protozero::pbf_writer table(batch, Table<Row>::kFields.rows);
    write_columns(table, 0);
    protozero::pbf_writer submissions(table, kSubmissions);
    write_columns(submissions, kSubmissions);
  }

  // Takes a serialised table, after which `count_cells` must be called. Throws protozero::exception.
  void read(protozero::pbf_reader fields, int message = 0) {
    while (fields.next()) {
      const auto field = static_cast<int>(fields.tag());
      const size_t index = std::ranges::find(kPlaces, std::pair(message, field)) - kPlaces.begin();
      const bool is_packed = fields.wire_type() == protozero::pbf_wire_type::length_delimited;
      if (index < kCount && is_packed) {
        const protozero::data_view bytes = fields.get_view();
        packed_[index].append(bytes.data(), bytes.size());
      } else if (index < kCount && fields.wire_type() == protozero::pbf_wire_type::varint) {
        protozero::add_varint_to_buffer(&packed_[index], fields.get_uint64());
      } else if (is_packed && message == 0 && field == kPlaces.back().first) {
        read(fields.get_message(), field);
      } else {
        fields.skip();
      }
    }
  }

  // Empty if the columns differ in length. Throws protozero::exception at a malformed number.
  std::optional<size_t> count_cells() {
    size_t all = 0;
    for (size_t index = 0; index < kCount; ++index) {
      const size_t cells = varints_in(packed_[index]);
      if (index == 0) rows_ = cells;
      if (cells != 0 && cells != rows_) return std::nullopt;
      has_value_[index] = cells != 0;
      all += cells;
    }
    return all;
  }

  // Keeps the memory.
  void clear() {
    for (std::string& bytes : packed_) bytes.clear();
    has_value_ = {};
    origin_ = {};
    rows_ = 0;
  }

 private:
  static constexpr auto& kColumns = Table<Row>::kColumns;
  static constexpr size_t kCount = std::tuple_size_v<std::remove_cvref_t<decltype(kColumns)>>;
  // Of each column, its nested message and its field.
  static constexpr auto kPlaces = std::apply(
      [](const auto&... column) { return std::array{std::pair(column.message, column.field)...}; }, kColumns);

  // What the times of a row count from.
  struct Origin {
    uint64_t end_ns = 0;
    uint64_t call_ns = 0;
  };

  template <typename Visit>
  [[gnu::flatten]] static void for_each_column(Visit visit) {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) { (visit.template operator()<kIndex>(), ...); }
    (std::make_index_sequence<kCount>());
  }

  template <size_t kIndex>
  static uint64_t cell_of(const Row& row, Origin& origin) {
    constexpr auto kColumn = std::get<kIndex>(kColumns);
    const auto value = static_cast<uint64_t>(row.*kColumn.member);
    if constexpr (kColumn.coding == Coding::kPlain) return value;
    if constexpr (kColumn.coding == Coding::kAfterLastCall) {
      if (row.thread == 0) return 0;
    }
    const uint64_t from_ns =
        kColumn.coding == Coding::kAfterLastEnd ? origin.end_ns : std::exchange(origin.call_ns, value);
    return protozero::encode_zigzag64(static_cast<int64_t>(value - from_ns));
  }

  template <size_t kIndex>
  static void set_cell(Row& row, Origin& origin, uint64_t cell) {
    constexpr auto kColumn = std::get<kIndex>(kColumns);
    auto& value = row.*kColumn.member;
    using Value = std::remove_reference_t<decltype(value)>;
    if constexpr (kColumn.coding == Coding::kAfterLastEnd) {
      value = origin.end_ns + protozero::decode_zigzag64(cell);
    } else if constexpr (kColumn.coding == Coding::kAfterLastCall) {
      value = origin.call_ns += protozero::decode_zigzag64(cell);
    } else if constexpr (std::is_enum_v<Value>) {
      value = static_cast<Value>(is_known(value, cell) ? cell : 0);
    } else {
      value = static_cast<Value>(cell);
    }
  }

  static size_t varints_in(const std::string& bytes) {
    const auto goes_on = [](char byte, bool is_set = true) { return ((byte & 0x80) != 0) == is_set; };
    if ((!bytes.empty() && goes_on(bytes.back())) ||
        std::search_n(bytes.begin(), bytes.end(), protozero::max_varint_length, true, goes_on) != bytes.end())
      throw protozero::varint_too_long_exception();
    return bytes.size() - std::ranges::count_if(bytes, goes_on);
  }

  void write_columns(protozero::pbf_writer& out, int message) const {
    for (size_t index = 0; index < kCount; ++index) {
      if (kPlaces[index].first == message && (index == 0 || has_value_[index]))
        out.add_bytes(kPlaces[index].second, packed_[index]);
    }
  }

  std::array<std::string, kCount> packed_;
  std::array<bool, kCount> has_value_{};
  Origin origin_;
  size_t rows_ = 0;
};

// The tables of one batch.
class Tables {
 public:
  template <typename Row>
  [[nodiscard]] Columns<Row>& of() {
    return std::get<Columns<Row>>(tables_);
  }
  template <typename Row>
  [[nodiscard]] const Columns<Row>& of() const {
    return std::get<Columns<Row>>(tables_);
  }

  [[nodiscard]] bool empty() const {
    return std::apply([](const auto&... table) { return (table.size() + ...) == 0; }, tables_);
  }
  void clear() {
    std::apply([](auto&... table) { (table.clear(), ...); }, tables_);
  }

  // With their running totals and, unless they are all 0, the totals that earlier files account for.
  void write(protozero::pbf_writer& batch, const RowCounts& counts, const RowCounts& earlier) const {
    for_each_table([&]<typename Row>() {
      of<Row>().write(batch);
      if (counts.of<Row>() > 0) batch.add_uint64(Table<Row>::kFields.count, counts.of<Row>());
    });
    if (earlier == RowCounts()) return;
    protozero::pbf_writer totals(batch, wire::Batch::kEarlierFieldNumber);
    for_each_table(
        [&]<typename Row>() { totals.add_uint64(Table<Row>::kFields.earlier, earlier.of<Row>()); });
  }

 private:
  OnePerTable<Columns> tables_;
};

}  // namespace warpwise::proto
