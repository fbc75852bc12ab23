#include "tuner/proof/liveness.h"

#include "tuner/proof/allow_list.h"

namespace warpwise::tuner {

IndexSet remove_dead_code(Body& body) {
  std::vector<Instruction>& instructions = body.instructions;
  std::vector<std::vector<size_t>> writers(body.registers);
  std::vector<size_t> pending;
  for (size_t index = 0; index < instructions.size(); ++index) {
    const Instruction& instruction = instructions[index];
    if (effect_of(instruction) != Effect::kComputes || instruction.operands.empty()) {
      pending.push_back(index);
      continue;
    }
    for (const Leaf& leaf : instruction.operands[0].leaves) {
      if (leaf.kind == Leaf::Kind::kRegister) writers[leaf.value].push_back(index);
    }
  }

  IndexSet reads;
  const auto need = [&](const Operand& operand) {
    for (const Leaf& leaf : operand.leaves) {
      if (leaf.kind == Leaf::Kind::kIndex) reads.set(leaf.value);
      if (leaf.kind != Leaf::Kind::kRegister) continue;
      pending.insert(pending.end(), writers[leaf.value].begin(), writers[leaf.value].end());
      writers[leaf.value].clear();
    }
  };
  std::vector<bool> is_live(instructions.size());
  while (!pending.empty()) {
    const size_t index = pending.back();
    pending.pop_back();
    if (is_live[index]) continue;
    is_live[index] = true;
    if (instructions[index].guard) need(*instructions[index].guard);
    for (const Operand& operand : instructions[index].operands) need(operand);
  }

  std::vector<Instruction> live;
  for (size_t index = 0; index < instructions.size(); ++index) {
    if (is_live[index]) live.push_back(std::move(instructions[index]));
  }
  instructions = std::move(live);
  return reads;
}

}  // namespace warpwise::tuner
