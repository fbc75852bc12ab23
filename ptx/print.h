#pragma once

#include "ptx/body.h"

// PTX from the model. ptxas makes the same machine code of it as of the text that was parsed.
namespace warpwise::ptx {

std::string to_text(const Operand& operand);
std::string to_text(const Variable& variable);
std::string to_text(const Body& body);
// `edit` may change each function before it is printed. Throws InputError, as it parses them.
std::string to_text(const Unit& unit, const std::function<void(Body&)>& edit = nullptr);

}  // namespace warpwise::ptx
