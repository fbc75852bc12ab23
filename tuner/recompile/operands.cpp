#include "tuner/recompile/operands.h"
#include "ptx/print.h"

#include <fmt/format.h>

namespace warpwise::tuner::recompile {
namespace {

const char* position_member(const ptx::Operand& operand) {
  constexpr std::pair<std::string_view, const char*> kMembers[] = {
      {"%tid", "thread"}, {"%ntid", "block_size"}, {"%ctaid", "block"}, {"%nctaid", "grid_size"}};
  for (const auto& [name, member] : kMembers) {
    if (operand.symbol.kind == ptx::Symbol::Kind::kSpecialRegister && operand.text == name) return member;
  }
  return nullptr;
}

std::optional<Operands::Value> float_literal(std::string_view text) {
  const bool is_single = text.size() == 10 && (text.starts_with("0f") || text.starts_with("0F"));
  const bool is_double = text.size() == 18 && (text.starts_with("0d") || text.starts_with("0D"));
  if ((!is_single && !is_double) ||
      text.find_first_not_of("0123456789abcdefABCDEF", 2) != std::string_view::npos)
    return std::nullopt;
  if (is_single) return Operands::Value{fmt::format("float_of(0x{}u)", text.substr(2)), {Type::kFloat, 32}};
  return Operands::Value{fmt::format("double_of(0x{}ull)", text.substr(2)), {Type::kFloat, 64}};
}

}  // namespace

std::string pointer_name(ArgumentPlace place) {
  return fmt::format("pointer{}_{}", place.argument + 1, place.offset);
}

Operands::Operands(Context& shared, const FunctionCode& owner) : context(shared), function(owner) {}

bool Operands::is_simple(const ptx::Operand& operand) {
  using Kind = ptx::Operand::Kind;
  switch (operand.kind) {
    case Kind::kInteger: return true;
    case Kind::kFloat: return float_literal(operand.text).has_value();
    case Kind::kUnary: return operand.text == "!" && operand.parts[0].is_register();
    case Kind::kBinary:
      return operand.text == "+" && operand.parts[0].symbol.variable != nullptr &&
             is_simple(operand.parts[0]) && operand.parts[1].kind == Kind::kInteger;
    case Kind::kName:
      if (position_member(operand) != nullptr) return ptx::is_listed(" .x .y .z ", operand.component);
      return operand.symbol.variable != nullptr && operand.component.empty();
    default: return false;
  }
}

bool Operands::has_pointer_origin(const ptx::Origins& origins) const {
  return std::ranges::any_of(context.code.places_among(origins),
                             [&](ArgumentPlace place) { return context.pointers.contains(place); }) ||
         std::ranges::any_of(origins.known, [&](const auto& origin) {
           return origin.first->space != ptx::Space::kShared && !context.code.argument_of(origin.first);
         });
}

bool Operands::is_index(const ptx::Operand& operand) const {
  const ptx::Origins origins = function.origins.of_names_in(operand);
  return !origins.has_unknown && !has_pointer_origin(origins) &&
         context.code.places_among(origins).size() == origins.known.size();
}

bool Operands::may_give_count(const ptx::Instruction& instruction) const {
  const std::span<const ptx::Operand> sources = instruction.sources();
  if (sources.size() < 2) return false;
  if (instruction.opcode == "add") return !is_index(sources[0]) && !is_index(sources[1]);
  if (instruction.opcode == "mad") return !is_index(sources[0]) || !is_index(sources[1]);
  if (instruction.opcode == "sub") return function.origins.of_names_in(sources[1]) != ptx::Origins();
  // A negative mask only aligns a pointer.
  return instruction.opcode == "and" &&
         (sources[1].kind != ptx::Operand::Kind::kInteger || static_cast<int64_t>(sources[1].value) >= 0);
}

bool Operands::holds_pointer(uint32_t number) {
  const auto is_from_pointer = [&](uint32_t one) {
    return has_pointer_origin(function.origins.of_register(one));
  };
  if (!is_from_pointer(number)) return false;
  if (!counts_) {
    counts_.emplace();
    const auto readers = function.body.readers();
    std::vector<const ptx::Instruction*> pending = function.body.instructions();
    std::erase_if(pending,
                  [&](const ptx::Instruction* instruction) { return !may_give_count(*instruction); });
    while (!pending.empty()) {
      const ptx::Operand* result = pending.back()->destination();
      pending.pop_back();
      if (result != nullptr && result->is_register() && is_from_pointer(result->symbol.number) &&
          counts_->insert(result->symbol.number).second)
        std::ranges::copy(readers[result->symbol.number], std::back_inserter(pending));
    }
  }
  return !counts_->contains(number);
}

Operands::Value Operands::register_value(const ptx::Operand& operand) {
  const uint32_t number = operand.symbol.number;
  if (const auto known = registers_.find(number); known != registers_.end()) return known->second;
  const ptx::Variable& declared = *operand.symbol.variable;
  const std::vector<Type> types = types_among(declared.qualifiers);
  if (types.size() != 1 || declared.is_vector() || !declared.dimensions.empty())
    throw Untranslatable(fmt::format("its register {} is a vector, or has over 64 bits", operand.text));
  Type type = types[0].kind == Type::kFloat || types[0] == kBool ? types[0] : types[0].as_unsigned();
  if (type == kU64 && holds_pointer(number)) type = kPointer;
  const char* prefix = type == kBool ? "p" : type == kPointer ? "a" : type.kind == Type::kFloat ? "f" : "r";
  return registers_[number] = {fmt::format("{}{}", prefix, number), type};
}

std::string Operands::object_of(const ptx::Variable& variable) {
  if (const auto argument = context.code.argument_of(&variable))
    return fmt::format("argument{}", *argument + 1);
  return objects_
      .try_emplace(
          &variable,
          fmt::format("{}{}", variable.space == ptx::Space::kLocal ? "local" : "parameter", objects_.size()))
      .first->second;
}

// Local, constant and parameter memory are all reached by generic addresses. Shared memory keeps its own.
Operands::Value Operands::address_of(const ptx::Variable& variable) {
  if (variable.space == ptx::Space::kLocal || variable.space == ptx::Space::kParameter)
    return {"(char*)&" + object_of(variable), kPointer};
  const std::string pointer = context.variables.pointer_to(*function.body.function->unit, variable);
  if (variable.space == ptx::Space::kShared) return {"shared_address(" + pointer + ")", kU64};
  return {pointer, kPointer};
}

Operands::Value Operands::value(const ptx::Operand& operand) {
  using Kind = ptx::Operand::Kind;
  if (operand.symbol.kind == ptx::Symbol::Kind::kFunction)
    throw Untranslatable(fmt::format("it takes the address of {}, which is in the old module", operand.text));
  if (!is_simple(operand))
    throw Untranslatable(fmt::format("its operand {} is not understood", ptx::to_text(operand)));
  if (operand.kind == Kind::kInteger) return {fmt::format("{}ull", operand.value), kU64};
  if (operand.kind == Kind::kFloat) return *float_literal(operand.text);
  if (operand.kind == Kind::kUnary) return {"!" + as(operand.parts[0], kBool), kBool};
  if (operand.kind == Kind::kBinary) {
    const Value base = value(operand.parts[0]);
    const auto offset = static_cast<int64_t>(operand.parts[1].value);
    const std::string sum = fmt::format("({} + (s64){}ull)", base.text, operand.parts[1].value);
    return {offset == 0             ? base.text
            : base.type == kPointer ? sum
                                    : fmt::format("({}){}", base.type.name(), sum),
            base.type};
  }
  if (const char* member = position_member(operand))
    return {fmt::format("here.{}{}", member, operand.component), kU32};
  return operand.is_register() ? register_value(operand) : address_of(*operand.symbol.variable);
}

std::string Operands::as(const ptx::Operand& operand, Type type) {
  if (operand.kind == ptx::Operand::Kind::kInteger && type.is_integer() && operand.value <= INT8_MAX)
    return fmt::format("{}({})", type.name(), operand.value);
  const Value given = value(operand);
  if (!operand.is_register() && given.type == kPointer && type.bits != 64)
    throw Untranslatable("it has 32-bit addresses of local or constant memory");
  return converted(given.text, given.type, type);
}

std::string Operands::assign(const ptx::Operand& target, const Value& result) {
  if (target.kind == ptx::Operand::Kind::kSink) return "";
  if (!target.is_register() || !target.component.empty())
    throw Untranslatable(fmt::format("it writes to {}, which is no plain register", ptx::to_text(target)));
  const Value variable = register_value(target);
  return fmt::format("{} = {};", variable.text, converted(result.text, result.type, variable.type));
}

std::string Operands::register_declarations() const {
  std::map<std::string, std::vector<std::string>> by_type;
  for (const auto& [number, variable] : registers_) {
    if (std::ranges::any_of(function.body.parameters, [&, own = number](const ptx::Operand& parameter) {
          return parameter.is_register() && parameter.symbol.number == own;
        }))
      continue;
    const bool is_pointer = variable.type == kPointer;
    by_type[is_pointer ? "char" : variable.type.name()].push_back((is_pointer ? "*" : "") + variable.text +
                                                                  "{}");
  }
  constexpr size_t kInLine = 12;
  std::string text;
  for (const auto& [type, names] : by_type) {
    for (size_t first = 0; first < names.size(); first += kInLine)
      text += fmt::format(
          "  {} {};\n", type,
          fmt::join(std::span(names).subspan(first, std::min(kInLine, names.size() - first)), ", "));
  }
  return text;
}

}  // namespace warpwise::tuner::recompile
