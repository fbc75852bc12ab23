#include "ptx/address_origin.h"

namespace warpwise::ptx {
namespace {

// Past these an origin is unknown, which keeps the work linear in the size of the function.
constexpr size_t kMaxOrigins = 16;
constexpr int kMaxOriginPasses = 16;

bool may_give_pointer(const Instruction& instruction) {
  return instruction.opcode == "call" || instruction.has(".u64") || instruction.has(".s64") ||
         instruction.has(".b64");
}

}  // namespace

void Origins::add(const Origins& more) {
  has_unknown = has_unknown || more.has_unknown;
  for (const auto& origin : more.known) {
    if (known.size() < kMaxOrigins) known.insert(origin);
    has_unknown = has_unknown || !known.contains(origin);
  }
}

AddressOrigins::AddressOrigins(const Body& body) : body_(body), registers_(body.registers) {
  for (const Operand& parameter : body.parameters) {
    if (parameter.is_register()) registers_[parameter.symbol.number].has_unknown = true;
  }
  const std::vector<const Instruction*> instructions = body.instructions();
  for (int pass = 0; pass < kMaxOriginPasses && !has_settled_; ++pass) {
    has_settled_ = true;
    for (const Instruction* instruction : instructions) {
      if (instruction->destination() == nullptr) continue;
      size_t element = 0;
      for_each_name(*instruction->destination(), [&](const Operand& name) {
        if (!name.is_register()) return;
        Origins& origins = registers_[name.symbol.number];
        const Origins before = origins;
        origins.add(of_result(*instruction, element++));
        has_settled_ = has_settled_ && origins == before;
      });
    }
  }
  for (Origins& origins : registers_) origins.has_unknown = origins.has_unknown || !has_settled_;
}

Origins AddressOrigins::of_names_in(const Operand& operand) const {
  Origins origins;
  for_each_name(operand, [&](const Operand& name) {
    if (name.is_register()) {
      origins.add(registers_[name.symbol.number]);
    } else if (name.symbol.variable != nullptr) {
      origins.add({{{name.symbol.variable, name.symbol.member}}});
    }
  });
  return origins;
}

Origins AddressOrigins::of_result(const Instruction& instruction, size_t element) const {
  // Narrow values, products and conversions are indices.
  if (!may_give_pointer(instruction) && !instruction.has(".wide")) return {};
  if (is_listed(" mul shl shr div rem cvt setp ", instruction.opcode)) return {};
  if (const SimpleAddress parameter = body_.kernel_parameter_in(instruction); parameter.base != nullptr)
    return {{{parameter.base->symbol.variable, parameter.offset + element * sizeof(uint64_t)}}};
  const std::span<const Operand> sources = instruction.sources();
  if (instruction.opcode == "mad" && sources.size() == 3) return of_names_in(sources[2]);
  if (!is_listed(" mov cvta add sub and or selp min max ", instruction.opcode)) return {.has_unknown = true};
  Origins origins;
  for (const Operand& source : sources) {
    origins.add(of_names_in(source));
    if (source.kind == Operand::Kind::kVector) origins.has_unknown = true;
  }
  return origins;
}

Origins AddressOrigins::of(const Operand& address) const {
  Origins origins = of_names_in(address);
  if (origins.known.empty() || !has_settled_) origins.has_unknown = true;
  return origins;
}

}  // namespace warpwise::ptx
