#include "tuner/recompile/variables.h"

#include <fmt/core.h>

#include "formats/variant.h"

namespace warpwise::tuner::recompile {
namespace {

std::string numbers_of(const ptx::Variable& literal) {
  std::string numbers;
  for (ptx::Lexer lexer(literal.initializer); !lexer.at_end();) {
    const std::string_view token = lexer.take();
    if (ptx::is_listed(" { } , ", token)) continue;
    const bool is_negative = token == "-";
    const auto number = ptx::parse_integer(is_negative ? lexer.take() : token);
    if (!number)
      throw Untranslatable(fmt::format("it uses {}, which points into the old module", literal.name));
    numbers += fmt::format("{}({}{}ull), ", types_among(literal.qualifiers)[0].as_unsigned().name(),
                           is_negative ? "-" : "", *number);
  }
  return numbers;
}

}  // namespace

std::string Variables::pointer_to(const ptx::Unit& unit, const ptx::Variable& variable) {
  const ptx::Variable* defined = module_.definition_of(unit, variable).second;
  std::string& pointer = pointers_[defined];
  if (pointer.empty()) pointer = declare(*defined);
  return pointer;
}

std::string Variables::declare(const ptx::Variable& variable) {
  const Storage storage = storage_of(variable);
  const size_t number = pointers_.size();
  if (variable.space == ptx::Space::kShared) {
    declarations_ +=
        fmt::format("{}__shared__ __align__({}) char shared{}[{}];\n", storage.bytes == 0 ? "extern " : "",
                    storage.alignment, number, storage.bytes == 0 ? "" : std::to_string(storage.bytes));
    return fmt::format("shared{}", number);
  }
  if (ptx::is_literal(variable.name)) {
    const Type type = types_among(variable.qualifiers)[0].as_unsigned();
    declarations_ +=
        fmt::format("__device__ __align__({}) const {} literal{}[{}] = {{{}}};\n", storage.alignment,
                    type.name(), number, storage.bytes * 8 / type.bits, numbers_of(variable));
    return fmt::format("(char*)literal{}", number);
  }
  // The driver finds a variable by its name alone.
  const auto has_name = [&](const ptx::Unit& unit) {
    return std::ranges::any_of(unit.variables, [&](const ptx::Variable& other) {
      return other.name == variable.name && !other.has(".extern") && !other.has(".weak");
    });
  };
  if (std::ranges::count_if(module_.units(), has_name) > 1)
    throw Untranslatable(fmt::format("its module has several variables named {}", variable.name));
  imported_.emplace_back(variable.name);
  return fmt::format("in_global(variables[{}])", imported_.size() - 1);
}

std::string Variables::declarations() const {
  if (imported_.empty()) return declarations_;
  std::string text =
      "// The addresses of the original module's variables go here before this is loaded.\n"
      "__constant__ u64 variables[] = {\n";
  for (size_t index = 0; index < imported_.size(); ++index)
    text += fmt::format("  {:#x},  // {}\n", Code::placeholder(index), imported_[index]);
  return text + "};\n" + declarations_;
}

}  // namespace warpwise::tuner::recompile
