#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace warpwise::ptx {

// A line of source, with its file as a `.file` directive numbers it.
struct Location {
  uint64_t file = 0;
  uint64_t line = 0;
};

// Cuts PTX into names, numbers, strings, punctuation and words that start with a dot: "ld.global.f32" is
// three tokens. Comments are dropped, and the end is an empty token. Faults are InputErrors with the line.
class Lexer {
 public:
  explicit Lexer(std::string_view text, uint32_t first_line = 1);

  [[nodiscard]] std::string_view peek() const { return token_; }
  // The text from the next token on.
  [[nodiscard]] std::string_view rest() const { return {token_.begin(), rest_.end()}; }
  [[nodiscard]] bool at_end() const { return token_.empty(); }
  [[nodiscard]] uint32_t line() const { return line_; }
  // The text from an earlier token up to the end of the last one taken.
  [[nodiscard]] std::string_view taken_since(std::string_view first) const {
    return {first.begin(), taken_end_};
  }

  // Fails at the end.
  std::string_view take();
  bool take_if(std::string_view token);
  void expect(std::string_view token);
  std::string_view take_name();
  // 0 if the number is not a whole one.
  uint64_t take_number();
  // Takes all up to and including the bracket that closes the one just taken.
  void skip_past(char opening, char closing);
  // What follows ".loc", which has no semicolon. For inlined code, the place of the call.
  Location take_location();

  [[nodiscard]] std::string quoted_token() const;
  [[noreturn]] void fail(const std::string& why) const;

 private:
  void skip_blanks();
  void advance();

  std::string_view rest_;
  std::string_view token_;
  const char* taken_end_ = nullptr;
  uint32_t line_;
};

bool is_name(std::string_view token);
bool is_number(std::string_view token);
// Of a decimal, octal, binary or hexadecimal literal. Empty for any other token.
std::optional<uint64_t> parse_integer(std::string_view token);

// Whether a list such as " add sub ", with a space on both sides of each word, has this one.
bool is_listed(std::string_view list, std::string_view word);

}  // namespace warpwise::ptx
