// PTX's integers wrap, its shifts clamp and its divisions never trap, so all of it is written with unsigned
// numbers or with the helpers of prelude.h. Floats use the intrinsics that fix their rounding.

#include <fmt/core.h>

#include "tuner/recompile/statements.h"

namespace warpwise::tuner::recompile {
namespace {

class ArithmeticWriter {
 public:
  using Value = Operands::Value;
  using Result = std::optional<Value>;

  ArithmeticWriter(const ptx::Instruction& instruction, Operands& operands, std::vector<Type> types)
      : instruction_(instruction),
        opcode_(instruction.opcode),
        sources_(instruction.sources()),
        operands_(operands),
        types_(std::move(types)),
        type_(types_.back()) {}

  Result result() {
    if (opcode_ == "cvt") return conversion();
    if (types_.size() != 1) return std::nullopt;
    if (is("mov", 1)) return copy_of(0);
    if (is("selp", 3)) return selection();
    if (opcode_ == "setp") return comparison();
    if (type_ == kBool) return logic();
    if (type_.kind == Type::kFloat) return of_floats();
    if (!type_.is_integer()) return std::nullopt;
    if (ptx::is_listed(" mul mad ", opcode_)) return product();
    if (const Result moved = moved_pointer()) return moved;
    return of_integers();
  }

 private:
  [[nodiscard]] bool is(std::string_view opcode, size_t sources, std::string_view modifiers = "") const {
    return opcode_ == opcode && sources_.size() == sources && has_only(instruction_, modifiers);
  }
  std::string source(size_t index) { return operands_.as(sources_[index], type_); }
  // At least 32 bits, since C++ would promote a narrower one to a signed int.
  static Type promoted(Type type) { return {Type::kUnsigned, std::max(type.bits, 32U)}; }
  std::string wrapping(size_t index, Type type) { return operands_.as(sources_[index], promoted(type)); }
  static Value narrowed(const std::string& text, Type type) {
    return {converted(text, promoted(type), type.as_unsigned()), type.as_unsigned()};
  }
  [[nodiscard]] bool may_be_constant(size_t index) const {
    return operands_.function.folding.may_be_constant(sources_[index]);
  }
  // For floats.
  [[nodiscard]] bool may_be_constant_zero(size_t index) const {
    const ptx::Operand& source = sources_[index];
    // After "0f" or "0d" and the digit with the sign.
    return source.kind == ptx::Operand::Kind::kFloat
               ? source.text.find_first_not_of('0', 3) == std::string_view::npos
               : may_be_constant(index);
  }
  bool is_pointer(size_t index) { return operands_.value(sources_[index]).type == kPointer; }

  Value copy_of(size_t index) {
    if (type_.bits == 64 && is_pointer(index)) return operands_.value(sources_[index]);
    return {source(index), type_};
  }

  Value selection() {
    const Type type = type_.bits == 64 && (is_pointer(0) || is_pointer(1)) ? kPointer : type_;
    return {fmt::format("{} ? {} : {}", operands_.as(sources_[2], kBool), operands_.as(sources_[0], type),
                        operands_.as(sources_[1], type)),
            type};
  }

  Result logic() {
    if (is("not", 1)) return Value{"!" + source(0), kBool};
    for (const auto& [name, sign] : {std::pair("and", "&"), {"or", "|"}, {"xor", "^"}}) {
      if (is(name, 2)) return Value{fmt::format("bool({} {} {})", source(0), sign, source(1)), kBool};
    }
    return std::nullopt;
  }

  Result comparison() {
    constexpr std::pair<std::string_view, const char*> kTests[] = {
        {".eq", "{0} == {1}"},    {".ne", "{0} != {1}"},     {".lt", "{0} < {1}"},
        {".le", "{0} <= {1}"},    {".gt", "{0} > {1}"},      {".ge", "{0} >= {1}"},
        {".lo", "{0} < {1}"},     {".ls", "{0} <= {1}"},     {".hi", "{0} > {1}"},
        {".hs", "{0} >= {1}"},    {".neu", "{0} != {1}"},    {".ltu", "!({0} >= {1})"},
        {".leu", "!({0} > {1})"}, {".gtu", "!({0} <= {1})"}, {".geu", "!({0} < {1})"}};
    if (sources_.size() != 2 || instruction_.modifiers.size() != 2 || type_.kind == Type::kHalves)
      return std::nullopt;
    for (const auto& [name, test] : kTests) {
      if (!instruction_.has(name)) continue;
      // The compiler turns "x < 0 ? x : 0" into a minimum, which is another zero where x is -0.
      if (type_.kind == Type::kFloat && !ptx::is_listed(" .eq .ne .neu ", name) &&
          (may_be_constant_zero(0) || may_be_constant_zero(1)))
        return std::nullopt;
      // Unlike C++'s !=, it is false of a NaN.
      const bool is_ordered = name == ".ne" && type_.kind == Type::kFloat;
      if (ptx::is_listed(" .lo .ls .hi .hs ", name)) type_ = type_.as_unsigned();
      return Value{
          fmt::format(fmt::runtime(is_ordered ? "{0} < {1} || {0} > {1}" : test), source(0), source(1)),
          kBool};
    }
    return std::nullopt;
  }

  Result conversion() {
    const Type to = types_.front();
    if (types_.size() != 2 || sources_.size() != 1 || type_.kind == Type::kHalves) return std::nullopt;
    const bool is_exact =
        has_only(instruction_, "") && ((to.is_integer() && type_.is_integer()) ||
                                       (to == Type{Type::kFloat, 64} && type_ == Type{Type::kFloat, 32}));
    const bool is_to_nearest =
        to.kind == Type::kFloat && to != type_ && instruction_.has(".rn") && has_only(instruction_, " .rn ");
    if (!is_exact && !is_to_nearest) return std::nullopt;
    return Value{fmt::format("({}){}", to.name(), source(0)), to};
  }

  Result of_floats() {
    if (operands_.function.fusions.paired.contains(&instruction_)) return std::nullopt;
    const char letter = type_.bits == 32 ? 'f' : 'd';
    const char* suffix = type_.bits == 32 ? "f" : "";
    const auto call = [&](const std::string& name) {
      std::string arguments = source(0);
      for (size_t index = 1; index < sources_.size(); ++index) arguments += ", " + source(index);
      return Value{fmt::format("{}({})", name, arguments), type_};
    };
    if (is("add", 2, " .rn ") || is("sub", 2, " .rn ") || is("mul", 2, " .rn ") ||
        (instruction_.has(".rn") &&
         (is("div", 2, " .rn ") || is("rcp", 1, " .rn ") || is("sqrt", 1, " .rn "))))
      return call(fmt::format("__{}{}_rn", letter, opcode_));
    if (instruction_.has(".rn") && is("fma", 3, " .rn ")) return call(fmt::format("__fma{}_rn", suffix));
    // Of two constant zeros, the compiler for older GPUs takes the first whatever their signs.
    const bool is_choice =
        (is("min", 2) || is("max", 2)) && !(may_be_constant_zero(0) && may_be_constant_zero(1));
    if (is("abs", 1) || is_choice) return call(fmt::format("f{}{}", opcode_, suffix));
    if (is("neg", 1)) return call("-");
    return std::nullopt;
  }

  Result product() {
    const size_t count = opcode_ == "mad" ? 3 : 2;
    if (!is(opcode_, count, " .lo .hi .wide ") || instruction_.modifiers.size() != 2) return std::nullopt;
    const Type result{type_.kind, instruction_.has(".wide") ? 2 * type_.bits : type_.bits};
    if (result.bits > 64 || (instruction_.has(".hi") && type_.bits < 32)) return std::nullopt;
    const auto factor = [&](size_t index) { return converted(source(index), type_, promoted(result)); };
    const std::string text = instruction_.has(".hi")
                                 ? fmt::format("high_product({}, {})", source(0), source(1))
                                 : fmt::format("{} * {}", factor(0), factor(1));
    if (count == 2) return narrowed(text, result);
    if (result.bits == 64 && is_pointer(2) && operands_.is_index(sources_[0]) &&
        operands_.is_index(sources_[1]))
      return Value{fmt::format("{} + (s64)({})", operands_.as(sources_[2], kPointer), text), kPointer};
    return narrowed(text + " + " + wrapping(2, result), result);
  }

  Result moved_pointer() {
    if (type_.bits != 64 || (!is("add", 2) && !is("sub", 2))) return std::nullopt;
    const size_t base = opcode_ == "add" && is_pointer(1) ? 1 : 0;
    if (!is_pointer(base) || !operands_.is_index(sources_[1 - base])) return std::nullopt;
    return Value{fmt::format("{} {} {}", operands_.as(sources_[base], kPointer), opcode_ == "add" ? '+' : '-',
                             operands_.as(sources_[1 - base], {Type::kSigned, 64})),
                 kPointer};
  }

  Result of_integers() {
    for (const auto& [name, sign] :
         {std::pair("add", "+"), {"sub", "-"}, {"and", "&"}, {"or", "|"}, {"xor", "^"}}) {
      if (is(name, 2))
        return narrowed(fmt::format("{} {} {}", wrapping(0, type_), sign, wrapping(1, type_)), type_);
    }
    if (is("not", 1)) return narrowed("~" + wrapping(0, type_), type_);
    if (is("neg", 1)) return narrowed("0 - " + wrapping(0, type_), type_);
    if (is("abs", 1))
      return narrowed(fmt::format("{0} < 0 ? 0 - {1} : {1}", source(0), wrapping(0, type_)), type_);
    if (is("min", 2) || is("max", 2))
      return Value{fmt::format("{0} {2} {1} ? {0} : {1}", source(0), source(1), opcode_ == "min" ? '<' : '>'),
                   type_};
    if (is("div", 2) || is("rem", 2))
      return Value{
          fmt::format("{}_of({}, {})", opcode_ == "div" ? "quotient" : "remainder", source(0), source(1)),
          type_};
    if (is("shl", 2) || is("shr", 2)) {
      if (opcode_ == "shl") type_ = type_.as_unsigned();
      return Value{fmt::format("shifted_{}({}, {})", opcode_ == "shl" ? "left" : "right", source(0),
                               operands_.as(sources_[1], kU32)),
                   type_};
    }
    return std::nullopt;
  }

  const ptx::Instruction& instruction_;
  std::string_view opcode_;
  std::span<const ptx::Operand> sources_;
  Operands& operands_;
  std::vector<Type> types_;
  Type type_;  // of the sources
};

// "mov.b64 %rd1, {%r1, %r2}", and the other way.
std::optional<std::string> packing_statement(const ptx::Instruction& move, Operands& operands, Type whole) {
  const bool unpacks = move.operands[0].kind == ptx::Operand::Kind::kVector;
  const std::vector<ptx::Operand>& parts = move.operands[unpacks ? 0 : 1].parts;
  if (move.modifiers.size() != 1 || (parts.size() != 2 && parts.size() != 4) || whole.bits < 8 * parts.size())
    return std::nullopt;
  const Type part{Type::kUnsigned, whole.bits / static_cast<uint32_t>(parts.size())};
  std::string text;
  for (size_t index = 0; index < parts.size(); ++index) {
    const size_t shift = index * part.bits;
    if (unpacks) {
      text += operands.assign(
          parts[index],
          {fmt::format("({})({} >> {})", part.name(), operands.as(move.operands[1], whole), shift), part});
    } else {
      text += fmt::format("{}(u64){} << {}", index == 0 ? "" : " | ", operands.as(parts[index], part), shift);
    }
  }
  return unpacks ? text : operands.assign(move.operands[0], {converted(text, kU64, whole), whole});
}

}  // namespace

std::optional<std::string> arithmetic_statement(const ptx::Instruction& instruction, Operands& operands) {
  using Kind = ptx::Operand::Kind;
  std::vector<Type> types = types_among(instruction.modifiers);
  if (!instruction.is_arithmetic() || types.empty() || instruction.operands.size() < 2) return std::nullopt;
  if (instruction.opcode == "mov" &&
      (instruction.operands[0].kind == Kind::kVector) != (instruction.operands[1].kind == Kind::kVector))
    return packing_statement(instruction, operands, types[0].as_unsigned());
  // PTX converts a literal of another type, where the translation would keep its bits.
  const auto is_understood = [type = types.back()](const ptx::Operand& source) {
    if (source.kind == Kind::kInteger) return type.kind != Type::kFloat && type.kind != Type::kHalves;
    return Operands::is_simple(source) &&
           (source.kind != Kind::kFloat || source.text.size() == 2 + type.bits / 4);
  };
  if (!instruction.operands[0].is_register() || !instruction.operands[0].component.empty() ||
      !std::ranges::all_of(instruction.sources(), is_understood))
    return std::nullopt;
  const auto result = ArithmeticWriter(instruction, operands, std::move(types)).result();
  return result ? std::optional(operands.assign(instruction.operands[0], *result)) : std::nullopt;
}

}  // namespace warpwise::tuner::recompile
