#pragma once

#include <list>
#include <span>

#include "ptx/module.h"
#include "ptx/operand.h"

namespace warpwise::ptx {

struct Instruction {
  std::optional<Operand> guard;  // a predicate, perhaps negated
  std::string_view opcode;       // also ".branchtargets" and ".calltargets", whose operands are names
  std::vector<std::string_view> modifiers;
  std::vector<Operand> operands;
  uint32_t line = 0;
  Location location;

  [[nodiscard]] bool has(std::string_view modifier) const;
  // Whether its result follows from its operands alone.
  [[nodiscard]] bool is_arithmetic() const;
  // The operand whose registers it writes, which is its first. Null if it writes none.
  [[nodiscard]] const Operand* destination() const;
  // All its other operands.
  [[nodiscard]] std::span<const Operand> sources() const;
  // Of a call: the function, or the register that holds its address. Null for anything else.
  [[nodiscard]] const Operand* call_target() const;
};

struct Label {
  std::string_view name;
  uint32_t number = 0;
};
struct OpenBlock {};
struct CloseBlock {};
using Statement = std::variant<Instruction, Label, const Variable*, Directive, OpenBlock, CloseBlock>;

// All of a function, with every name resolved.
struct Body {
  const Function* function = nullptr;
  std::string_view attributes;        // between ".func" and its results
  std::vector<Operand> results;       // names, whose symbols lead to the declarations
  std::vector<Operand> parameters;    // likewise
  std::vector<Directive> directives;  // before the opening brace
  std::vector<Statement> statements;

  std::list<Variable> variables;
  std::list<std::string> expanded_labels;  // the names that ".branchtargets L<3>" stands for
  uint32_t registers = 0;

  Body() = default;
  // Its parts point at each other.
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;
  Body(Body&&) = default;
  Body& operator=(Body&&) = default;

  [[nodiscard]] std::vector<const Instruction*> instructions() const;
  // For each register, the instructions that write it. A parameter has a null one too, for the caller.
  [[nodiscard]] std::vector<std::vector<const Instruction*>> writers() const;
  // And those that have it among their sources.
  [[nodiscard]] std::vector<std::vector<const Instruction*>> readers() const;
  // The address, if the instruction loads from a kernel's parameter at a fixed offset.
  [[nodiscard]] SimpleAddress kernel_parameter_in(const Instruction& instruction) const;
  // "ld.shared.f32 at tile.cu:12", or with the line of the PTX where there is no line information.
  [[nodiscard]] std::string describe(const Instruction& instruction) const;
};

// Throws InputError.
Body parse_body(const Function& function);

}  // namespace warpwise::ptx
