#include "reporter/import/csv_text.h"

#include <algorithm>

#include "text/input_error.h"
#include "text/plain_text.h"

namespace warpwise::reporter::import {
namespace {

// `line` is all that came before a NUL in its line.
const char* why_not_text(std::string_view line) {
  const bool is_utf_16 =
      line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff") ||
      (line.size() == 1 && std::string_view("#mM=\"{").find(line[0]) != std::string_view::npos);
  return is_utf_16 ? "it is UTF-16 text. Save it as UTF-8"
                   : "it is a binary file, and neither a warpwise trace nor a CUDA_PROFILE log nor another "
                     "profiler's export";
}

}  // namespace

void for_each_line(std::istream& stream, const std::function<void(std::string_view, bool)>& read) {
  std::string line;
  char previous = 0;
  for (std::istreambuf_iterator<char> at(stream), end; at != end; previous = *at, ++at) {
    if (*at == '\0') throw InputError(why_not_text(line));
    if (*at == '\n' && previous == '\r') continue;
    if (*at == '\n' || *at == '\r') {
      read(without_byte_order_mark(line), true);
      line.clear();
    } else if ((line += *at).size() > kMaxLineBytes) {
      throw InputError("it has a line over the limit of 1 MiB");
    }
  }
  read(without_byte_order_mark(line), false);
}

std::vector<std::string> split_fields(std::string_view line, char separator) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (size_t at = 0; at < line.size(); ++at) {
    if (quoted && line.substr(at).starts_with("\"\"")) {
      fields.back() += line[at++];
    } else if (line[at] == '"') {
      quoted = !quoted;
    } else if (line[at] == separator && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += line[at];
    }
  }
  for (std::string& field : fields) field = std::string(trimmed(field));
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

std::optional<char> mark_in(std::string_view number, bool is_whole) {
  const size_t last = number.find_last_of(".,");
  if (last == std::string_view::npos) return std::nullopt;
  const size_t first = number.find_first_of(".,");
  const char mark = number[last];
  const bool could_group = number[first] == mark && number.size() == last + 4 && first >= 1 && first <= 3 &&
                           number[0] != '0' &&
                           number.find_first_not_of("0123456789.,") == std::string_view::npos;
  if (!could_group) return mark;
  if (first == last && (!is_whole || number.ends_with("000"))) return std::nullopt;
  return mark == '.' ? ',' : '.';
}

std::string plain_number(std::string_view text, std::optional<char> usual_mark) {
  std::string digits(text);
  // With nothing to go by, a single mark is the decimal one, as in the profiler's own logs.
  const char own_mark = text.find(',') == std::string_view::npos ? '.' : ',';
  const bool decimal_comma = mark_in(text).value_or(usual_mark.value_or(own_mark)) == ',';
  const std::string_view other_mark = decimal_comma ? "." : ",";
  for (const std::string_view separator : {other_mark, {" "}, {"\u00a0"}, {"\u202f"}, {"'"}, {"\u2019"}}) {
    for (size_t at = 0; (at = digits.find(separator)) != std::string::npos;
         digits.erase(at, separator.size())) {
      const size_t group = at + separator.size();
      const size_t end = std::min(digits.find_first_not_of("0123456789", group), digits.size());
      // In India all groups but the last have two digits.
      const bool is_pair = end == group + 2 && separator == "," && digits[end] == ',';
      if (end != group + 3 && !is_pair) return "";
    }
  }
  if (decimal_comma) std::ranges::replace(digits, ',', '.');
  return digits;
}

}  // namespace warpwise::reporter::import
