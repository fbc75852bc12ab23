#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace warpwise::reporter::import {

// An SQLite file that nobody vouches for. It is read from memory, so SQLite can open or write no file. Views,
// virtual tables and computed columns count as absent, and all queries together take time in proportion to
// the file.
class Database {
 public:
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    // Empty unless it is an integer.
    [[nodiscard]] std::optional<int64_t> operator[](int column) const;
    [[nodiscard]] std::string_view text(int column) const;

   private:
    sqlite3_stmt* statement_;
  };
  using Columns = std::initializer_list<const char*>;

  // The bytes must outlive it. Throws InputError.
  explicit Database(std::string_view bytes);

  [[nodiscard]] bool has(const std::string& table) const { return tables_.contains(table); }
  // A column that the table lacks is NULL, and a table that the file lacks has no rows.
  void for_each_row(const std::string& table, Columns columns, const std::function<void(const Row&)>& visit);
  // Of the one row with this id.
  std::string text_by_id(const char* table, const char* column, int64_t id);

  // Why some rows could not be read.
  std::optional<std::string> damage;

 private:
  std::string select(const std::string& table, Columns columns);
  void run(const std::string& query, const std::function<void(const Row&)>& visit);

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::set<std::string> tables_;
  uint64_t thousands_of_steps_left_;
};

}  // namespace warpwise::reporter::import
