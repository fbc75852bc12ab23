#include "ptx/declaration.h"

#include <algorithm>

namespace warpwise::ptx {
namespace {

// Each name of a declaration gets a copy of them.
constexpr size_t kMaxQualifiers = 64;

std::optional<Space> space_named(std::string_view token) {
  constexpr std::pair<std::string_view, Space> kSpaces[] = {
      {".reg", Space::kRegister},  {".param", Space::kParameter}, {".local", Space::kLocal},
      {".shared", Space::kShared}, {".global", Space::kGlobal},   {".const", Space::kConstant},
      {".tex", Space::kTexture}};
  for (const auto& [name, space] : kSpaces) {
    if (token == name) return space;
  }
  return std::nullopt;
}

Variable take_qualifiers(Lexer& lexer, std::string_view start) {
  Variable variable{.line = lexer.line()};
  if (!start.empty()) variable.qualifiers.push_back(start);
  std::optional<Space> space;
  while (!is_name(lexer.peek())) {
    if (lexer.peek() == ";" || variable.qualifiers.size() == kMaxQualifiers)
      lexer.fail("a declaration has no name");
    // In ".param .u64 .ptr .global p" the second space is where p points.
    if (!space) space = space_named(lexer.peek());
    variable.qualifiers.push_back(lexer.take());
  }
  if (!space) lexer.fail("the declaration of " + lexer.quoted_token() + " has no state space");
  variable.space = *space;
  return variable;
}

void take_name_and_size(Lexer& lexer, Variable& variable) {
  variable.name = lexer.take_name();
  if (lexer.take_if("<")) {
    variable.count = lexer.take_number();
    lexer.expect(">");
  }
  while (lexer.peek() == "[") {
    const std::string_view first = lexer.take();
    lexer.skip_past('[', ']');
    variable.dimensions.push_back(lexer.taken_since(first));
  }
}

std::string_view take_initializer(Lexer& lexer) {
  const std::string_view first = lexer.peek();
  do {
    const std::string_view token = lexer.take();
    if (token == "{") lexer.skip_past('{', '}');
    if (token == "(") lexer.skip_past('(', ')');
  } while (lexer.peek() != "," && lexer.peek() != ";");
  return lexer.taken_since(first);
}

}  // namespace

bool Variable::has(std::string_view qualifier) const {
  return std::ranges::find(qualifiers, qualifier) != qualifiers.end();
}

bool starts_declaration(std::string_view token) {
  return space_named(token) || is_listed(" .align .extern .visible .weak .common ", token);
}

bool is_literal(std::string_view name) {
  return name.starts_with('$') || name.starts_with("__unnamed_") || name.starts_with("__cudart_") ||
         name.starts_with("_ZTV");
}

std::vector<Variable> take_declaration(Lexer& lexer, std::string_view start) {
  const Variable common = take_qualifiers(lexer, start);
  std::vector<Variable> variables;
  do {
    Variable& variable = variables.emplace_back(common);
    take_name_and_size(lexer, variable);
    if (lexer.take_if("=")) variable.initializer = take_initializer(lexer);
  } while (lexer.take_if(","));
  lexer.expect(";");
  return variables;
}

Variable take_parameter(Lexer& lexer) {
  Variable parameter = take_qualifiers(lexer, "");
  take_name_and_size(lexer, parameter);
  if (parameter.count) lexer.fail("a parameter cannot be a family of names");
  return parameter;
}

}  // namespace warpwise::ptx
