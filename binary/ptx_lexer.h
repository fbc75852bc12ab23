#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace warpwise::binary {

// Cuts PTX into names, numbers, strings, marks and words that start with a dot: "ld.global.f32" is three
// tokens. Comments are dropped, and the end is an empty token. Faults are InputErrors with the line.
class PtxLexer {
 public:
  explicit PtxLexer(std::string_view text, uint32_t first_line = 1);

  [[nodiscard]] std::string_view peek() const { return token_; }
  [[nodiscard]] bool at_end() const { return token_.empty(); }
  [[nodiscard]] uint32_t line() const { return line_; }

  // Fails at the end.
  std::string_view take();
  bool take_if(std::string_view token);
  // 0 if the token is not a whole number.
  uint64_t take_number();
  // Takes all up to and including the mark that closes the one just taken.
  void skip_past(char opening, char closing);

  struct Location {
    uint64_t file = 0;
    uint64_t line = 0;
  };
  // What follows ".loc", which has no semicolon. For inlined code, the place of the call.
  Location take_location();

  [[noreturn]] void fail(const std::string& why) const;

 private:
  void skip_blanks();
  void advance();

  std::string_view rest_;
  std::string_view token_;
  uint32_t line_;
};

bool is_ptx_name(std::string_view token);
bool is_ptx_number(std::string_view token);
// Of a decimal, octal, binary or hexadecimal literal. Empty for any other token.
std::optional<uint64_t> parse_ptx_integer(std::string_view token);

}  // namespace warpwise::binary
