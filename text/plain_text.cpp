#include "text/plain_text.h"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cctype>
#include <charconv>

namespace warpwise {
namespace {

bool starts_letter(char byte) { return (byte & 0xc0) != 0x80; }

}  // namespace

std::string printable(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string shown;
  for (const char* at = text.begin(); at != text.end();) {
    const char* start = at;
    const utf::code_point letter = utf::utf_traits<char>::decode(at, text.end());
    const bool control = letter < 0x20 || (letter >= 0x7f && letter < 0xa0);
    const bool reorders = (letter >= 0x202a && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
    const bool outside_xml = letter == 0xfffe || letter == 0xffff;
    if (letter == utf::illegal || letter == utf::incomplete) {
      shown += '?';
      at = start + 1;
    } else if (control || reorders || outside_xml) {
      shown += '?';
    } else {
      shown.append(start, at);
    }
  }
  return shown;
}

size_t width_of(std::string_view text) { return std::ranges::count_if(text, starts_letter); }

size_t offset_of_letter(std::string_view text, size_t letter) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (starts_letter(text[at]) && letter-- == 0) return at;
  }
  return text.size();
}

std::string fitted(std::string_view text, size_t width) {
  std::string shown = printable(text);
  const size_t letters = width_of(shown);
  if (letters <= width) return shown;
  // A kernel's name ends with its functor, which tells more than its start.
  const size_t head = (width - 2) / 3;
  return shown.substr(0, offset_of_letter(shown, head)) + ".." +
         shown.substr(offset_of_letter(shown, letters - (width - 2 - head)));
}

std::string csv_field(std::string_view text) {
  std::string field = printable(text);
  if (trimmed(field).find_first_of("=+-@") == 0) field.insert(0, "'");
  if (field.find_first_of(",;\"") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char letter : field) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=.,/:@%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : printable(word)) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

std::string hexadecimal(uint64_t value) {
  char digits[16];
  const std::string text(digits, std::to_chars(digits, std::end(digits), value, 16).ptr);
  return std::string(sizeof digits - text.size(), '0') + text;
}

}  // namespace warpwise
