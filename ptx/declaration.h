#pragma once

#include <vector>

#include "ptx/lexer.h"

namespace warpwise::ptx {

enum class Space : uint8_t { kRegister, kParameter, kLocal, kShared, kGlobal, kConstant, kTexture };

// One name of a declaration such as ".global .align 4 .b8 table[16] = {1, 2}" or ".reg .b32 %r<9>".
struct Variable {
  Space space = Space::kRegister;
  std::vector<std::string_view> qualifiers;  // every token before the first name
  std::string_view name;
  std::optional<uint64_t> count;             // "%r<9>" declares the family %r0 to %r8
  std::vector<std::string_view> dimensions;  // each with its brackets
  std::string_view initializer;              // as text, since it can have megabytes
  uint32_t line = 0;

  [[nodiscard]] bool has(std::string_view qualifier) const;
  [[nodiscard]] bool is_vector() const { return has(".v2") || has(".v4") || has(".v8"); }
};

// One that declares nothing, such as ".maxntid 256, 1, 1" or ".pragma "nounroll";".
struct Directive {
  std::string_view name;
  std::string_view text;  // all of it
};

bool starts_declaration(std::string_view token);
// Whether a variable is one of the compiler's strings and tables, which nothing writes and the driver does
// not show.
bool is_literal(std::string_view name);

// These take a declaration up to its semicolon, and a single parameter. `start` is a linkage such as
// ".extern" that has been taken already, or empty.
std::vector<Variable> take_declaration(Lexer& lexer, std::string_view start = "");
Variable take_parameter(Lexer& lexer);

}  // namespace warpwise::ptx
