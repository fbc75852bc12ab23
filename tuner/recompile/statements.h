#pragma once

#include "tuner/recompile/operands.h"

// C++ for one instruction, apart from its guard. Each may throw Untranslatable.
namespace warpwise::tuner::recompile {

// These two are empty for an instruction that they do not understand in every detail.
std::optional<std::string> arithmetic_statement(const ptx::Instruction& instruction, Operands& operands);
std::optional<std::string> memory_statement(const ptx::Instruction& instruction, Operands& operands);

// The instruction as inline PTX, which the compiler may move or drop only if it is known to be pure.
std::string inline_statement(const ptx::Instruction& instruction, Operands& operands);

}  // namespace warpwise::tuner::recompile
