#include "tuner/recompile/approximations.h"

#include <algorithm>

namespace warpwise::tuner::recompile {

std::set<uint32_t> registers_that_may_fold(const ptx::Body& body) {
  using Kind = ptx::Operand::Kind;
  std::set<uint32_t> folding;
  const auto may_fold = [&](const ptx::Operand& operand) {
    return !operand.is_register() || folding.contains(operand.symbol.number);
  };
  const auto result_may_fold = [&](const ptx::Instruction& instruction) {
    const std::span<const ptx::Operand> sources = instruction.sources();
    if (instruction.opcode == "ld") return !instruction.has(".global") && !instruction.has(".shared");
    if (instruction.opcode == "selp")
      return std::ranges::any_of(sources.first(std::min<size_t>(sources.size(), 2)), may_fold);
    return std::ranges::all_of(sources, may_fold);
  };
  const auto readers = body.readers();
  std::vector<const ptx::Instruction*> pending = body.instructions();
  for (const ptx::Operand& parameter : body.parameters) {
    if (parameter.is_register()) folding.insert(parameter.symbol.number);
  }
  while (!pending.empty()) {
    const ptx::Instruction& instruction = *pending.back();
    pending.pop_back();
    if (instruction.destination() == nullptr || !result_may_fold(instruction)) continue;
    ptx::for_each_name(*instruction.destination(), [&](const ptx::Operand& name) {
      if (name.is_register() && folding.insert(name.symbol.number).second)
        std::ranges::copy(readers[name.symbol.number], std::back_inserter(pending));
    });
  }
  const auto writers = body.writers();
  std::erase_if(folding, [&](uint32_t number) {
    const ptx::Instruction* only = writers[number].size() == 1 ? writers[number][0] : nullptr;
    return only != nullptr && only->opcode == "mov" &&
           (only->operands.back().kind == Kind::kFloat || only->operands.back().kind == Kind::kInteger);
  });
  return folding;
}

}  // namespace warpwise::tuner::recompile
