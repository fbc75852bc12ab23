#include "tuner/proof/liveness.h"

#include <unordered_set>

#include "tuner/proof/allow_list.h"

namespace warpwise::tuner {

LiveCode find_live_code(const ptx::Body& body) {
  LiveCode code{.body = &body, .writers = body.writers(), .is_read = std::vector<bool>(body.registers)};
  std::vector<const ptx::Instruction*> pending = body.instructions();
  std::erase_if(pending, [](const ptx::Instruction* instruction) { return is_pure(*instruction); });

  const auto need = [&](const ptx::Operand& name) {
    if (const auto index = index_id_of(name)) code.indices.set(*index);
    if (!name.is_register() || code.is_read[name.symbol.number]) return;
    code.is_read[name.symbol.number] = true;
    const auto& writers = code.writers[name.symbol.number];
    pending.insert(pending.end(), writers.begin(), writers.end());
  };
  for (const ptx::Operand& result : body.results) need(result);
  std::unordered_set<const ptx::Instruction*> live;
  while (!pending.empty()) {
    const ptx::Instruction* instruction = pending.back();
    pending.pop_back();
    if (instruction == nullptr || !live.insert(instruction).second) continue;
    if (instruction->guard) for_each_name(*instruction->guard, need);
    for (const ptx::Operand& source : instruction->sources()) for_each_name(source, need);
  }

  for (const ptx::Statement& statement : body.statements) {
    const auto* instruction = std::get_if<ptx::Instruction>(&statement);
    if (live.contains(instruction) || std::holds_alternative<ptx::Label>(statement))
      code.instructions.push_back(instruction);
  }
  return code;
}

}  // namespace warpwise::tuner
