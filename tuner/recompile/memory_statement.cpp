#include <fmt/core.h>

#include "tuner/recompile/accesses.h"
#include "tuner/recompile/statements.h"

namespace warpwise::tuner::recompile {
namespace {

constexpr std::string_view kPlainAccess =
    " .global .shared .shared::cta .local .const .param .param::entry .param::func .weak .volatile .nc .v2 "
    ".v4 ";

bool is_in_shared(const ptx::Instruction& instruction) {
  return instruction.has(".shared") || instruction.has(".shared::cta");
}

std::optional<std::string> space_conversion(const ptx::Instruction& cvta, Operands& operands) {
  if (cvta.operands.size() != 2 || !cvta.has(".u64") ||
      !has_only(cvta, " .to .global .shared .shared::cta .local .const .param .param::entry "))
    return std::nullopt;
  const ptx::Operand& source = cvta.operands[1];
  if (!is_in_shared(cvta)) return operands.assign(cvta.operands[0], operands.value(source));
  if (cvta.has(".to"))
    return operands.assign(cvta.operands[0], {"shared_address(" + operands.as(source, kPointer) + ")", kU64});
  return operands.assign(cvta.operands[0], {"in_shared(" + operands.as(source, kU64) + ")", kPointer});
}

std::string pointer_for(const ptx::Instruction& access, const ptx::Operand& address, Operands& operands) {
  if (address.kind != ptx::Operand::Kind::kAddress || address.parts.size() != 1)
    throw Untranslatable("it has an access with no address");
  const ptx::SimpleAddress simple = ptx::simple_address(address);
  const ptx::Operand& base = simple.base == nullptr ? address.parts[0] : *simple.base;
  const Operands::Value value = operands.value(base);
  if (!is_in_shared(access) && value.type.bits != 64) throw Untranslatable("it has 32-bit addresses");
  std::string pointer = converted(value.text, value.type, kPointer);
  if (is_in_shared(access)) {
    pointer = "in_shared(" + converted(value.text, value.type, kU32) + ")";
  } else if (access.has(".global") &&
             (value.type != kPointer || operands.function.origins.of(address).has_unknown)) {
    pointer = "in_global(" + converted(value.text, value.type, kU64) + ")";
  }
  return simple.offset == 0 ? pointer : fmt::format("{} + {}", pointer, static_cast<int64_t>(simple.offset));
}

// How a load can use the read-only cache. The compiler sees to that itself only for a whole argument.
enum class ReadOnly : uint8_t { kNo, kByCompiler, kByHand };

ReadOnly read_only_way(const ptx::Instruction& load, const Operands& operands) {
  if (load.has(".const")) return ReadOnly::kByHand;
  const ptx::Operand* address = global_address_in(load);
  if (address == nullptr || load.has(".volatile")) return ReadOnly::kNo;
  const Context& context = operands.context;
  const ptx::Origins origins = operands.function.origins.of(*address);
  const std::vector<ArgumentPlace> places = context.code.places_among(origins);
  bool is_restricted = !origins.has_unknown && places.size() == origins.known.size();
  bool is_member = false;
  size_t pointers = 0;
  for (const formats::PointerArgument& pointer : context.made_for.pointers) {
    if (std::ranges::count(places, pointer.place) == 0) continue;
    ++pointers;
    is_restricted = is_restricted && pointer.is_restrict && !pointer.is_written;
    is_member =
        is_member ||
        !context.code.kernel().body.parameters[pointer.place.argument].symbol.variable->dimensions.empty();
  }
  if (is_restricted && pointers > 0 && load.has(".global"))
    return is_member ? ReadOnly::kByHand : ReadOnly::kByCompiler;
  return load.has(".nc") ? ReadOnly::kByHand : ReadOnly::kNo;
}

std::string read_only_load(const ptx::Instruction& load, Operands& operands) {
  ptx::Instruction changed = load;
  std::erase_if(changed.modifiers,
                [](std::string_view word) { return ptx::is_listed(" .global .const .nc .weak ", word); });
  changed.modifiers.insert(changed.modifiers.begin(), {".global", ".nc"});
  return inline_statement(changed, operands);
}

std::optional<Operands::Value> known_argument(ArgumentPlace place, Type type, const Context& context) {
  for (const formats::ConstantArgument& constant : context.made_for.constants) {
    if (constant.place == place)
      return Operands::Value{converted(fmt::format("{:#x}ull", constant.value), kU64, type), type};
  }
  if (context.pointers.contains(place)) return Operands::Value{pointer_name(place), kPointer};
  return std::nullopt;
}

std::span<const ptx::Operand> elements_of(const ptx::Operand& operand) {
  return operand.kind == ptx::Operand::Kind::kVector ? std::span(operand.parts) : std::span(&operand, 1);
}

}  // namespace

std::optional<std::string> memory_statement(const ptx::Instruction& instruction, Operands& operands) {
  if (instruction.opcode == "cvta") return space_conversion(instruction, operands);
  const bool is_load = instruction.opcode == "ld";
  const std::vector<Type> types = types_among(instruction.modifiers);
  if ((!is_load && instruction.opcode != "st") || instruction.operands.size() != 2 || types.size() != 1)
    return std::nullopt;
  const std::span<const ptx::Operand> elements = elements_of(instruction.operands[is_load ? 0 : 1]);
  // A hint about the cache means nothing for a thread's own memory, which has no address for inline PTX.
  const bool is_plain = has_only(instruction, kPlainAccess) || instruction.has(".local");
  if (!is_plain || elements.size() != vector_length(instruction.modifiers) ||
      (elements.size() > 1 && instruction.has(".volatile")))
    return std::nullopt;
  if (is_load && read_only_way(instruction, operands) == ReadOnly::kByHand)
    return read_only_load(instruction, operands);

  const Type type = types[0];
  const std::string pointer = pointer_for(instruction, instruction.operands[is_load ? 1 : 0], operands);
  const bool is_vector = elements.size() > 1;
  // A scalar is no vector of one, since the compiler keeps only a plain access in a register.
  const std::string held =
      is_vector ? fmt::format("Vector<{}, {}>", type.name(), elements.size()) : type.name();
  const std::string object =
      fmt::format("*({}{}*)({})", instruction.has(".volatile") ? "volatile " : "", held, pointer);
  std::string text;
  if (!is_load) {
    for (const ptx::Operand& element : elements) {
      // PTX converts a literal of another type, where the translation would keep its bits.
      if ((element.kind == ptx::Operand::Kind::kInteger && type.kind == Type::kFloat && element.value != 0) ||
          (element.kind == ptx::Operand::Kind::kFloat && element.text.size() != 2 + type.bits / 4))
        return std::nullopt;
      text += (text.empty() ? "" : ", ") + operands.as(element, type);
    }
    return fmt::format("{} = {};", object, is_vector ? held + "{{" + text + "}}" : text);
  }
  const std::vector<ArgumentPlace> places = operands.context.code.places_read_by(instruction);
  for (size_t index = 0; index < elements.size(); ++index) {
    const Operands::Value loaded{is_vector ? fmt::format("v.at[{}]", index) : object, type};
    text += operands.assign(
        elements[index],
        places.empty() ? loaded : known_argument(places[index], type, operands.context).value_or(loaded));
  }
  return is_vector ? fmt::format("{{ const auto v = {}; {} }}", object, text) : text;
}

}  // namespace warpwise::tuner::recompile
