#include "tuner/proof/body.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>

#include "occupancy/reshape.h"

namespace warpwise::tuner {
namespace {

using binary::is_ptx_name;

constexpr size_t kMaxScopeDepth = 64;
constexpr std::array<std::string_view, 4> kIndexNames = {"%tid", "%ntid", "%ctaid", "%nctaid"};

struct Scope {
  std::set<std::string_view> names;
  std::map<std::string_view, uint64_t> families;  // "%r<9>" declares %r0 to %r8
  std::map<std::string_view, uint32_t> numbers;   // given at the first use

  [[nodiscard]] bool declares(std::string_view name) const {
    if (names.contains(name)) return true;
    for (size_t cut = name.size() - 1; cut > 0 && binary::is_ptx_number(name.substr(cut)); --cut) {
      const auto family = families.find(name.substr(0, cut));
      uint64_t member = UINT64_MAX;
      std::from_chars(name.data() + cut, name.data() + name.size(), member);
      if (family != families.end() && member < family->second) return true;
      if (name.size() - cut > 20) break;
    }
    return false;
  }
};

class Parser {
 public:
  explicit Parser(const binary::PtxFunction& function)
      : lexer_(function.text, function.line), body_{&function} {}

  Body parse() {
    for (std::string_view token = lexer_.take(); token != "{"; token = lexer_.take()) {
      if (token.starts_with('.')) body_.directives.insert(token);
      if (is_ptx_name(token)) body_.parameters.insert(token);
    }
    scopes_.emplace_back();
    while (!scopes_.empty()) take_statement();
    return std::move(body_);
  }

 private:
  void take_statement() {
    if (lexer_.take_if("{")) {
      if (scopes_.size() == kMaxScopeDepth) lexer_.fail("blocks are nested over the limit of 64 deep");
      scopes_.emplace_back();
    } else if (lexer_.take_if("}")) {
      scopes_.pop_back();
    } else if (lexer_.take_if(".loc")) {
      location_ = lexer_.take_location();
    } else if (lexer_.take_if(".reg")) {
      take_registers();
    } else if (lexer_.peek().starts_with('.')) {
      take_declaration();
    } else if (!lexer_.take_if(";")) {
      take_instruction();
    }
  }

  void take_registers() {
    for (std::string_view token = lexer_.take(); token != ";"; token = lexer_.take()) {
      if (!is_ptx_name(token)) continue;
      if (lexer_.take_if("<")) {
        scopes_.back().families[token] = lexer_.take_number();
      } else {
        scopes_.back().names.insert(token);
      }
    }
  }

  void take_declaration() {
    body_.directives.insert(lexer_.peek());
    for (std::string_view token = lexer_.take(); token != ";"; token = lexer_.take()) {
      if (token == ".shared") body_.directives.insert(token);
      body_.parameters.erase(token);  // which this name now hides
    }
  }

  void take_instruction() {
    Instruction instruction{.line = lexer_.line(), .location = location_};
    if (lexer_.take_if("@")) {
      lexer_.take_if("!");
      instruction.guard = Operand{{leaf_of(lexer_.take())}};
    }
    const std::string_view first = lexer_.take();
    if (!is_ptx_name(first)) lexer_.fail("'" + std::string(first.substr(0, 40)) + "' starts no instruction");
    if (!lexer_.take_if(":")) {
      instruction.opcode = first;
      while (lexer_.peek().starts_with('.')) instruction.modifiers.push_back(lexer_.take());
      while (!lexer_.take_if(";")) {
        instruction.operands.push_back(take_operand());
        lexer_.take_if(",");
      }
    }
    body_.instructions.push_back(std::move(instruction));
  }

  Operand take_operand() {
    Operand operand;
    const char* start = lexer_.peek().data();
    const bool is_negative = lexer_.take_if("-");
    size_t others = 0;
    for (int depth = 0; lexer_.peek() != ";" && (depth > 0 || lexer_.peek() != ",");) {
      const std::string_view token = lexer_.take();
      if (token == "(" || token == "[" || token == "{") ++depth;
      if ((token == ")" || token == "]" || token == "}") && --depth < 0)
        lexer_.fail("a semicolon is missing");
      if (const auto value = binary::parse_ptx_integer(token)) {
        operand.leaves.push_back({Leaf::Kind::kInteger, is_negative ? -*value : *value});
      } else if (is_ptx_name(token)) {
        operand.leaves.push_back(leaf_of(token));
      } else {
        ++others;
      }
    }
    operand.text = {start, lexer_.peek().data()};
    operand.is_plain = others == 0 && operand.leaves.size() == 1 &&
                       (!is_negative || operand.leaves[0].kind == Leaf::Kind::kInteger);
    return operand;
  }

  Leaf leaf_of(std::string_view name) {
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (!scope->numbers.contains(name) && !scope->declares(name)) continue;
      const auto [place, is_new] = scope->numbers.emplace(name, body_.registers);
      if (is_new) ++body_.registers;
      // A part of a vector register would be written without the rest.
      return {lexer_.peek().starts_with('.') ? Leaf::Kind::kOtherSpecial : Leaf::Kind::kRegister,
              place->second, name};
    }
    if (!name.starts_with('%')) return {Leaf::Kind::kSymbol, 0, name};
    const auto* const index = std::ranges::find(kIndexNames, name);
    for (size_t axis = 0; index != kIndexNames.end() && axis < occupancy::kAxes.size(); ++axis) {
      if (lexer_.take_if(std::string{'.', occupancy::kAxisNames[axis]}))
        return {Leaf::Kind::kIndex, index_id(static_cast<Index>(index - kIndexNames.begin()), axis), name};
    }
    return {Leaf::Kind::kOtherSpecial, 0, name};
  }

  binary::PtxLexer lexer_;
  Body body_;
  std::vector<Scope> scopes_;
  binary::PtxLexer::Location location_;
};

}  // namespace

bool Instruction::has(std::string_view modifier) const {
  return std::ranges::find(modifiers, modifier) != modifiers.end();
}

const Leaf* Instruction::call_target() const {
  const auto target = std::ranges::find(operands, true, &Operand::is_plain);
  return opcode != "call" || target == operands.end() ? nullptr : target->leaves.data();
}

std::string Body::place_of(const Instruction& instruction) const {
  std::string text(instruction.opcode);
  for (const std::string_view modifier : instruction.modifiers) text += modifier;
  const auto file = function->unit->files.find(instruction.location.file);
  if (file == function->unit->files.end() || instruction.location.line == 0)
    return text + " at PTX line " + std::to_string(instruction.line);
  return text + " at " + std::filesystem::path(file->second).filename().string() + ":" +
         std::to_string(instruction.location.line);
}

Body parse_body(const binary::PtxFunction& function) { return Parser(function).parse(); }

}  // namespace warpwise::tuner
