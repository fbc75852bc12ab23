#include "reporter/import/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "text/input_error.h"
#include "text/plain_text.h"

namespace warpwise::reporter::import {
namespace {

constexpr int kMaxCellBytes = 16 << 20;
// A row takes at least as many bytes as reading it takes steps.
constexpr uint64_t kBytesPerThousandSteps = 100;

}  // namespace

std::optional<int64_t> Database::Row::operator[](int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_INTEGER
             ? std::optional(sqlite3_column_int64(statement_, column))
             : std::nullopt;
}

std::string_view Database::Row::text(int column) const {
  const auto* letters = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  return letters == nullptr ? "" : letters;
}

Database::Database(std::string_view bytes)
    : connection_(nullptr, sqlite3_close),
      thousands_of_steps_left_(1000 + bytes.size() / kBytesPerThousandSteps) {
  sqlite3* opened = nullptr;
  const int status =
      sqlite3_open_v2(":memory:", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  if (status != SQLITE_OK) throw std::bad_alloc();
  sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_db_config(opened, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  // With this SQLite opens a file that is shorter than its header says. It still cannot write.
  sqlite3_db_config(opened, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
  sqlite3_drop_modules(opened, nullptr);
  sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, kMaxCellBytes);
  sqlite3_progress_handler(
      opened, 1000,
      [](void* left) {
        uint64_t& thousands = *static_cast<uint64_t*>(left);
        return thousands == 0 || --thousands == 0 ? 1 : 0;
      },
      &thousands_of_steps_left_);
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  sqlite3_deserialize(opened, "main", data, std::ssize(bytes), std::ssize(bytes),
                      SQLITE_DESERIALIZE_READONLY);
  run("PRAGMA cell_size_check = ON", nullptr);
  run("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0",
      [&](const Row& row) { tables_.emplace(row.text(0)); });
  if (tables_.empty())
    throw InputError("it is an SQLite file whose tables cannot be read" + (damage ? ": " + *damage : ""));
}

void Database::run(const std::string& query, const std::function<void(const Row&)>& visit) {
  sqlite3_stmt* prepared = nullptr;
  int status = sqlite3_prepare_v2(connection_.get(), query.c_str(), -1, &prepared, nullptr);
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
  if (status == SQLITE_OK) {
    while ((status = sqlite3_step(prepared)) == SQLITE_ROW) visit(Row(prepared));
  }
  if (status == SQLITE_INTERRUPT)
    throw InputError("its tables take far longer to read than their size allows");
  if (status != SQLITE_DONE && !damage) damage = sqlite3_errstr(status);
}

std::string Database::select(const std::string& table, Columns columns) {
  std::set<std::string> stored;
  run(fmt::format("PRAGMA table_info({})", table),
      [&](const Row& row) { stored.insert(lower_case(row.text(1))); });
  std::string list;
  for (const char* column : columns)
    list += stored.contains(lower_case(column)) ? fmt::format(",[{}]", column) : ",NULL";
  return fmt::format("SELECT {} FROM {}", list.substr(1), table);
}

void Database::for_each_row(const std::string& table, Columns columns,
                            const std::function<void(const Row&)>& visit) {
  if (has(table)) run(select(table, columns), visit);
}

std::string Database::text_by_id(const char* table, const char* column, int64_t id) {
  std::string text;
  if (has(table))
    run(fmt::format("{} WHERE rowid = {}", select(table, {column}), id),
        [&](const Row& row) { text = row.text(0); });
  return text;
}

}  // namespace warpwise::reporter::import
