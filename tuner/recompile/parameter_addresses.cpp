#include "tuner/recompile/parameter_addresses.h"

namespace warpwise::tuner::recompile {

void fold_parameter_addresses(ptx::Body& kernel) {
  using Kind = ptx::Operand::Kind;
  constexpr int kLongestChain = 8;
  const auto writers = kernel.writers();
  for (ptx::Statement& statement : kernel.statements) {
    auto* load = std::get_if<ptx::Instruction>(&statement);
    if (load == nullptr || load->opcode != "ld" || load->operands.size() != 2) continue;
    if (!load->has(".param") && !load->has(".param::entry")) continue;
    auto [base, offset] = ptx::simple_address(load->operands[1]);
    if (base == nullptr || !base->is_register()) continue;
    for (int step = 0; step < kLongestChain && base->is_register(); ++step) {
      const auto& written = writers[base->symbol.number];
      if (written.size() != 1 || written[0] == nullptr || written[0]->guard) break;
      const std::span<const ptx::Operand> sources = written[0]->sources();
      const bool is_sum =
          written[0]->opcode == "add" && sources.size() == 2 && sources[1].kind == Kind::kInteger;
      if (!is_sum && (written[0]->opcode != "mov" || sources.size() != 1)) break;
      base = sources.data();
      offset += is_sum ? sources[1].value : 0;
    }
    if (base->kind != Kind::kName || !base->symbol.is_in(ptx::Space::kParameter)) continue;
    load->operands[1].parts = {
        {.kind = Kind::kBinary, .text = "+", .parts = {*base, {.kind = Kind::kInteger, .value = offset}}}};
  }
}

}  // namespace warpwise::tuner::recompile
