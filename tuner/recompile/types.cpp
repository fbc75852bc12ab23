#include "tuner/recompile/types.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace warpwise::tuner::recompile {
namespace {

constexpr uint64_t kMaxVariableBytes = uint64_t{1} << 40;

std::optional<Type> type_named(std::string_view word) {
  if (word == ".pred") return kBool;
  if (word == ".f32" || word == ".f64") return Type{Type::kFloat, word == ".f32" ? 32U : 64U};
  if (word == ".f16" || word == ".bf16") return Type{Type::kHalves, 16};
  if (word == ".f16x2" || word == ".bf16x2") return Type{Type::kHalves, 32};
  if (word.size() < 3 || std::string_view("bus").find(word[1]) == std::string_view::npos ||
      !ptx::is_listed(" 8 16 32 64 ", word.substr(2)))
    return std::nullopt;
  return Type{word[1] == 's' ? Type::kSigned : Type::kUnsigned,
              static_cast<uint32_t>(ptx::parse_integer(word.substr(2)).value_or(0))};
}

}  // namespace

std::string Type::name() const {
  if (kind == kPredicate) return "bool";
  if (kind == Kind::kPointer) return "char*";
  if (kind == kFloat) return bits == 32 ? "float" : "double";
  return (kind == kSigned ? "s" : "u") + std::to_string(bits);
}

std::vector<Type> types_among(std::span<const std::string_view> words) {
  std::vector<Type> types;
  for (const std::string_view word : words) {
    if (const auto type = type_named(word)) types.push_back(*type);
  }
  return types;
}

uint32_t vector_length(std::span<const std::string_view> words) {
  for (const std::string_view word : words) {
    if (ptx::is_listed(" .v2 .v4 .v8 ", word)) return word[2] - '0';
  }
  return 1;
}

bool has_only(const ptx::Instruction& instruction, std::string_view modifiers) {
  return std::ranges::all_of(instruction.modifiers, [&](std::string_view word) {
    return type_named(word) || ptx::is_listed(modifiers, word);
  });
}

std::string converted(const std::string& expression, Type from, Type to) {
  if (from.name() == to.name()) return expression;
  if (from.kind == Type::kFloat)
    return converted(fmt::format("bits_of({})", expression), from.as_unsigned(), to);
  if (to.kind == Type::kFloat)
    return fmt::format("{}_of({})", to.name(), converted(expression, from, to.as_unsigned()));
  if ((from == kPointer || to == kPointer) && from != kU64 && to != kU64)
    return converted(converted(expression, from, kU64), kU64, to);
  return fmt::format("({})({})", to.name(), expression);
}

Storage storage_of(const ptx::Variable& variable) {
  const std::vector<std::string_view>& words = variable.qualifiers;
  const std::vector<Type> types = types_among(words);
  const auto refuse = [&] {
    throw Untranslatable(fmt::format("the type of {} is not understood", variable.name));
  };
  if (types.size() != 1 || types[0] == kBool || variable.count) refuse();
  Storage storage{types[0].bits / 8 * vector_length(words)};
  storage.alignment = storage.bytes;
  // After ".ptr" an alignment is that of what the parameter points to.
  const auto end = std::ranges::find(words, ".ptr");
  if (const auto given = std::find(words.begin(), end, ".align"); end - given > 1)
    storage.alignment = ptx::parse_integer(given[1]).value_or(0);
  for (const std::string_view dimension : variable.dimensions) {
    ptx::Lexer lexer(dimension);
    lexer.take();
    const auto size = lexer.peek() == "]" ? 0 : ptx::parse_integer(lexer.take());
    if (!size || lexer.peek() != "]" || (*size > 0 && storage.bytes > kMaxVariableBytes / *size)) refuse();
    storage.bytes *= *size;
  }
  if (!std::has_single_bit(storage.alignment)) refuse();
  return storage;
}

}  // namespace warpwise::tuner::recompile
