#include "formats/toml_file.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "text/input_error.h"
#include "text/plain_text.h"

namespace warpwise::formats::toml_file {
namespace {

// Each dot of a key nests a table, which the parser does not limit and does free by recursion.
constexpr std::ptrdiff_t kMaxDotsInLine = 200;

[[noreturn]] void refuse_line(const std::string& path, size_t line, std::string_view why) {
  throw InputError(path + ", line " + std::to_string(line) + ": " + std::string(why));
}

}  // namespace

toml::table parse(const std::string& path, uint32_t max_mib) {
  std::error_code error;
  if (std::filesystem::file_size(path, error) > uintmax_t{max_mib} << 20) {
    throw InputError(
        "cannot read " + path + ": " +
        (error ? error.message() : "it is over the limit of " + std::to_string(max_mib) + " MiB"));
  }
  std::ifstream file(path);
  size_t number = 1;
  for (std::string line; std::getline(file, line); ++number) {
    if (line.find('\0') != std::string::npos)
      refuse_line(path, number, "this is not UTF-8 text, as TOML must be");
    if (std::ranges::count(line, '.') > kMaxDotsInLine)
      refuse_line(path, number, "a line may have at most 200 dots");
  }
  try {
    return toml::parse_file(path);
  } catch (const toml::parse_error& wrong) {
    refuse(wrong.source(), wrong.description());
  }
}

toml::table parse_text(std::string_view text) { return toml::parse(text); }

void refuse(const toml::source_region& where, std::string_view why) {
  refuse_line(where.path ? *where.path : "", where.begin.line, why);
}

void read_table(Node node, const Keys& keys, std::initializer_list<const char*> required) {
  if (!node.is_table()) refuse(node.source(), "this must be a table");
  std::set<std::string> found;
  for (const auto& [key, value] : *node.as_table()) {
    const auto known = keys.find(lower_case(key.str()));
    if (known == keys.end()) {
      std::string message = "'" + std::string(key.str()) + "' is not a key here. The keys are ";
      for (const auto& entry : keys) message.append(entry.first).append(", ");
      refuse(key.source(), message.substr(0, message.size() - 2));
    }
    if (!found.insert(known->first).second) refuse(key.source(), known->first + " is given twice");
    known->second(value);
  }
  for (const char* key : required) {
    if (!found.contains(key)) refuse(node.source(), std::string("this table needs the key ") + key);
  }
}

const toml::array& list_of(Node node, const char* example) {
  if (!node.is_array()) refuse(node.source(), std::string("this must be a list, such as ") + example);
  return *node.as_array();
}

uint64_t count_of(Node node, uint64_t most) {
  if (!node.is_integer() || node.value_or(int64_t{-1}) < 0)
    refuse(node.source(), "this must be a whole number");
  const auto count = node.value_or(uint64_t{0});
  if (count > most) refuse(node.source(), "this must be at most " + std::to_string(most));
  return count;
}

bool flag_of(Node node) {
  if (!node.is_boolean()) refuse(node.source(), "this must be true or false");
  return node.value_or(false);
}

std::string text_of(Node node) {
  if (!node.is_string()) refuse(node.source(), "this must be text in quotes");
  return node.value_or(std::string());
}

}  // namespace warpwise::formats::toml_file
