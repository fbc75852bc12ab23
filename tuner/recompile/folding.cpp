#include "tuner/recompile/folding.h"

#include <algorithm>

#include "tuner/recompile/types.h"

namespace warpwise::tuner::recompile {
namespace {

bool is_literal(const ptx::Operand& operand) {
  return operand.kind == ptx::Operand::Kind::kFloat || operand.kind == ptx::Operand::Kind::kInteger;
}

// As 0 does in a product of integers.
bool one_source_may_decide(const ptx::Instruction& instruction) {
  const std::vector<Type> types = types_among(instruction.modifiers);
  return ptx::is_listed(" mul mad mul24 mad24 and or shl shr div rem min max ", instruction.opcode) &&
         std::ranges::none_of(types, [](Type type) { return type.kind == Type::kFloat; });
}

}  // namespace

Folding::Folding(const ptx::Body& body, const ptx::AddressOrigins& origins) : origins_(origins) {
  const auto writers = body.writers();
  for (uint32_t number = 0; number < writers.size(); ++number) {
    const ptx::Instruction* only = writers[number].size() == 1 ? writers[number][0] : nullptr;
    if (only != nullptr && only->opcode == "mov" && is_literal(only->operands.back()))
      literals_.insert(number);
  }
  for (const ptx::Operand& parameter : body.parameters) {
    if (parameter.is_register()) constants_.insert(parameter.symbol.number);
  }
  const std::vector<const ptx::Instruction*> all = body.instructions();
  // Once a call is inlined, either side sees the other's stores.
  stored_.has_unknown = !body.function->is_kernel ||
                        std::ranges::any_of(all, [](const auto* one) { return one->opcode == "call"; });

  const auto readers = body.readers();
  std::vector<const ptx::Instruction*> pending = all;
  while (!pending.empty()) {
    const ptx::Instruction& instruction = *pending.back();
    pending.pop_back();
    if (instruction.opcode == "st" && note_store(instruction))
      std::ranges::copy_if(all, std::back_inserter(pending),
                           [](const auto* one) { return one->opcode == "ld"; });
    if (instruction.destination() == nullptr || !result_may_be_constant(instruction)) continue;
    ptx::for_each_name(*instruction.destination(), [&](const ptx::Operand& name) {
      if (name.is_register() && constants_.insert(name.symbol.number).second)
        std::ranges::copy(readers[name.symbol.number], std::back_inserter(pending));
    });
  }
}

// Returns whether more loads may now give a constant.
bool Folding::note_store(const ptx::Instruction& store) {
  if (store.operands.size() < 2 || store.has(".local") || store.has(".param")) return false;
  const ptx::Operand& value = store.operands[1];
  const auto elements =
      value.kind == ptx::Operand::Kind::kVector ? std::span(value.parts) : std::span(&value, 1);
  if (std::ranges::none_of(elements, [&](const ptx::Operand& one) { return may_be_constant(one); }))
    return false;
  const ptx::Origins before = stored_;
  stored_.add(origins_.of(store.operands[0]));
  return stored_ != before;
}

bool Folding::may_load_constant(const ptx::Instruction& load) const {
  if ((!load.has(".global") && !load.has(".shared")) || load.sources().empty() || stored_.has_unknown)
    return true;
  const ptx::Origins read = origins_.of(load.sources()[0]);
  return std::ranges::any_of(
      stored_.known, [&](const auto& origin) { return read.has_unknown || read.known.contains(origin); });
}

bool Folding::result_may_be_constant(const ptx::Instruction& instruction) const {
  const std::span<const ptx::Operand> sources = instruction.sources();
  const auto is_constant = [&](const ptx::Operand& source) { return may_be_constant(source); };
  if (instruction.opcode == "ld") return may_load_constant(instruction);
  if (instruction.opcode == "selp")
    return std::ranges::any_of(sources.first(std::min<size_t>(sources.size(), 2)), is_constant);
  return std::ranges::all_of(sources, is_constant) ||
         (one_source_may_decide(instruction) && std::ranges::any_of(sources, [&](const ptx::Operand& source) {
            return may_become_constant(source);
          }));
}

}  // namespace warpwise::tuner::recompile
