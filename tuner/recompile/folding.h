#pragma once

#include <set>

#include "ptx/address_origin.h"

// Given a constant, the compilers work some instructions out to other bits than the GPU. So the translation
// must know which operands could become one.
namespace warpwise::tuner::recompile {

class Folding {
 public:
  Folding(const ptx::Body& body, const ptx::AddressOrigins& origins);

  // False if it is always computed from a value that only the GPU's memory has.
  [[nodiscard]] bool may_be_constant(const ptx::Operand& operand) const {
    return !operand.is_register() || constants_.contains(operand.symbol.number);
  }
  // And is no literal in the original.
  [[nodiscard]] bool may_become_constant(const ptx::Operand& operand) const {
    return operand.is_register() && may_be_constant(operand) && !literals_.contains(operand.symbol.number);
  }

 private:
  [[nodiscard]] bool result_may_be_constant(const ptx::Instruction& instruction) const;
  [[nodiscard]] bool may_load_constant(const ptx::Instruction& load) const;
  bool note_store(const ptx::Instruction& store);

  const ptx::AddressOrigins& origins_;
  std::set<uint32_t> constants_;
  std::set<uint32_t> literals_;
  ptx::Origins stored_;  // where a constant may have been put, which a later load then gives
};

inline bool is_approximate(const ptx::Instruction& instruction) {
  return instruction.has(".approx") || instruction.has(".full");
}

}  // namespace warpwise::tuner::recompile
