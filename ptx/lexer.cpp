#include "ptx/lexer.h"

#include <algorithm>
#include <charconv>

#include "text/input_error.h"

namespace warpwise::ptx {
namespace {

// <cctype> would obey the application's locale.
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_in_word(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || is_digit(letter) ||
         letter == '_' || letter == '$';
}

size_t word_length(std::string_view text) {
  size_t length = 1;
  while (length < text.size()) {
    if (is_in_word(text[length]) || (text[length] == '.' && is_digit(text[0]))) {
      ++length;
    } else if (text[0] == '.' && text.substr(length, 2) == "::") {
      length += 2;
    } else {
      break;
    }
  }
  return length;
}

}  // namespace

bool is_number(std::string_view token) { return !token.empty() && is_digit(token[0]); }

bool is_name(std::string_view token) {
  return !token.empty() && !is_digit(token[0]) &&
         (is_in_word(token[0]) || (token[0] == '%' && token.size() > 1));
}

bool is_listed(std::string_view list, std::string_view word) {
  for (size_t at = list.find(word); !word.empty() && at != std::string_view::npos;
       at = list.find(word, at + 1)) {
    if (list[at - 1] == ' ' && list[at + word.size()] == ' ') return true;
  }
  return false;
}

std::optional<uint64_t> parse_integer(std::string_view token) {
  if (token.ends_with('U')) token.remove_suffix(1);
  int base = token.starts_with('0') ? 8 : 10;
  if (token.starts_with("0x") || token.starts_with("0X")) base = 16;
  if (token.starts_with("0b") || token.starts_with("0B")) base = 2;
  if (base == 16 || base == 2) token.remove_prefix(2);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), value, base);
  return error == std::errc() && end == token.data() + token.size() ? std::optional(value) : std::nullopt;
}

Lexer::Lexer(std::string_view text, uint32_t first_line) : rest_(text), line_(first_line) { advance(); }

void Lexer::skip_blanks() {
  while (!rest_.empty()) {
    size_t length = 1;
    // ptxas also passes over the line markers of a preprocessor, but takes no other line that starts with #.
    if (rest_.starts_with("//") || rest_.starts_with("#line") ||
        (rest_.starts_with("# ") && is_number(rest_.substr(2)))) {
      length = std::min(rest_.find('\n'), rest_.size());
    } else if (rest_.starts_with("/*")) {
      length = rest_.find("*/", 2);
      if (length == std::string_view::npos) fail("a comment does not end");
      length += 2;
    } else if (rest_[0] != ' ' && (rest_[0] < '\t' || rest_[0] > '\r')) {
      return;
    }
    line_ += static_cast<uint32_t>(std::ranges::count(rest_.substr(0, length), '\n'));
    rest_.remove_prefix(length);
  }
}

void Lexer::advance() {
  skip_blanks();
  size_t length = 1;
  if (rest_.empty()) {
    length = 0;
  } else if (rest_[0] == '"') {
    // To ptxas a backslash escapes nothing.
    length = rest_.find('"', 1);
    if (length++ == std::string_view::npos) fail("a string does not end");
  } else if (is_in_word(rest_[0]) || rest_[0] == '.' || rest_[0] == '%') {
    length = word_length(rest_);
  } else if (rest_[0] < '!' || rest_[0] > '~') {
    fail("this is not text");
  }
  token_ = rest_.substr(0, length);
  rest_.remove_prefix(length);
}

std::string_view Lexer::take() {
  if (at_end()) fail("the text ends too soon");
  const std::string_view token = token_;
  taken_end_ = token.end();
  advance();
  return token;
}

bool Lexer::take_if(std::string_view token) {
  if (token_ != token) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (at_end()) take();
  if (!take_if(token)) fail("'" + std::string(token) + "' is missing before " + quoted_token());
}

std::string_view Lexer::take_name() {
  if (!at_end() && !is_name(token_)) fail("a name is missing before " + quoted_token());
  return take();
}

std::string Lexer::quoted_token() const { return "'" + std::string(token_.substr(0, 40)) + "'"; }

uint64_t Lexer::take_number() {
  if (!is_number(token_)) fail("a number is missing");
  return parse_integer(take()).value_or(0);
}

void Lexer::skip_past(char opening, char closing) {
  for (size_t depth = 1; depth > 0;) {
    const char mark = take().front();
    if (mark == opening) ++depth;
    if (mark == closing) --depth;
  }
}

Location Lexer::take_location() {
  const auto take_three = [&] {
    const Location location{take_number(), take_number()};
    take_number();
    return location;
  };
  Location location = take_three();
  while (take_if(",")) {
    if (take() == "inlined_at") {
      location = take_three();
    } else {
      take();
      if (take_if("+")) take_number();
    }
  }
  return location;
}

void Lexer::fail(const std::string& why) const {
  throw InputError("the PTX is damaged at line " + std::to_string(line_) + ": " + why);
}

}  // namespace warpwise::ptx
