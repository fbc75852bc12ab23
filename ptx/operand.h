#pragma once

#include <functional>

#include "ptx/scope.h"

namespace warpwise::ptx {

// An operand of an instruction.
struct Operand {
  enum class Kind : uint8_t {
    kName,         // %r1, %tid.x, table
    kInteger,      // 4, -0x10, WARP_SZ
    kFloat,        // 0f3F800000, 1.5e-3
    kSink,         // _
    kAddress,      // [%rd1 + 4], [texture, {%f1, %f2}]
    kVector,       // {%r1, %r2}
    kList,         // (param0, param1), and any expression in parentheses
    kUnary,        // !%p1, or the cast (.s64) 1
    kBinary,       // table + 4, and the two results %p1 | %p2
    kConditional,  // a ? b : c
    kElement,      // table[1]
  };

  Kind kind = Kind::kName;
  std::string_view text;       // the name, the literal, the operator or the type of the cast
  std::string_view component;  // what follows a name: ".x", or a video instruction's ".b0"
  Symbol symbol;
  uint64_t value = 0;  // of an integer
  std::vector<Operand> parts;

  [[nodiscard]] bool is_register() const { return kind == Kind::kName && symbol.is_in(Space::kRegister); }
};

// Calls `visit` with each operand of kind kName.
template <typename SomeOperand, typename Visit>
void for_each_name(SomeOperand& operand, const Visit& visit) {
  if (operand.kind == Operand::Kind::kName) visit(operand);
  for (auto& part : operand.parts) for_each_name(part, visit);
}

// An address of the form [name] or [name + 4]. `base` is null for any other.
struct SimpleAddress {
  const Operand* base = nullptr;
  uint64_t offset = 0;
};
SimpleAddress simple_address(const Operand& address);

using Resolve = std::function<Symbol(std::string_view)>;
// Throws InputError.
Operand take_operand(Lexer& lexer, const Resolve& resolve);

}  // namespace warpwise::ptx
