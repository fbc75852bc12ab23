#include "tuner/recompile/fusion.h"

#include <algorithm>

#include "tuner/recompile/folding.h"

namespace warpwise::tuner::recompile {
namespace {

// An approximate division ends in a multiply.
bool gives_product(const ptx::Instruction& instruction) {
  if (instruction.opcode == "div") return is_approximate(instruction);
  return instruction.opcode == "mul" && is_unrounded(instruction);
}

}  // namespace

bool is_unrounded(const ptx::Instruction& instruction) {
  const auto has_any = [&](std::string_view list) {
    return std::ranges::any_of(instruction.modifiers,
                               [&](std::string_view word) { return ptx::is_listed(list, word); });
  };
  return ptx::is_listed(" add sub mul ", instruction.opcode) &&
         has_any(" .f32 .f64 .f16 .f16x2 .bf16 .bf16x2 .f32x2 ") && !has_any(" .rn .rz .rm .rp ");
}

Fusions find_fusions(const ptx::Body& body) {
  const std::vector<const ptx::Instruction*> instructions = body.instructions();
  const auto writers = body.writers();
  const auto readers = body.readers();

  // A register is followed at most twice: as a product itself, and as what may be one.
  struct Step {
    const ptx::Instruction* product;  // null once it is only one of several values
    const ptx::Instruction* writer;
  };
  std::vector<Step> pending;
  for (const ptx::Instruction* instruction : instructions) {
    if (gives_product(*instruction)) pending.push_back({instruction, instruction});
  }
  Fusions fusions;
  std::set<std::pair<uint32_t, bool>> followed;
  while (!pending.empty()) {
    const Step step = pending.back();
    pending.pop_back();
    if (step.writer->destination() == nullptr) continue;
    ptx::for_each_name(*step.writer->destination(), [&](const ptx::Operand& name) {
      if (!name.is_register()) return;
      const bool is_direct = step.product != nullptr && writers[name.symbol.number].size() == 1 &&
                             !step.writer->guard && step.writer->opcode != "selp";
      if (!followed.emplace(name.symbol.number, is_direct).second) return;
      for (const ptx::Instruction* reader : readers[name.symbol.number]) {
        if (ptx::is_listed(" mov neg selp ", reader->opcode))
          pending.push_back({is_direct ? step.product : nullptr, reader});
        if (reader->opcode == "mul" || !is_unrounded(*reader)) continue;
        fusions.is_possible = true;
        if (is_direct) fusions.paired.insert({step.product, reader});
      }
    });
  }
  return fusions;
}

}  // namespace warpwise::tuner::recompile
