#pragma once

#include "tuner/recompile/variables.h"

namespace warpwise::tuner::recompile {

// What the functions of one translation share.
struct Context {
  const KernelCode& code;
  const formats::Specialisation& made_for;
  std::set<ArgumentPlace> pointers;  // the arguments that are held as pointers
  Variables variables;
};

// The C++ name of the parameter that holds such a pointer.
std::string pointer_name(ArgumentPlace place);

// Gives one function's operands their C++ names and types. Each register is a variable. One that holds a
// pointer is a char*, since the compiler loses __restrict__ in an integer. Members throw Untranslatable.
class Operands {
 public:
  struct Value {
    std::string text;
    Type type;
  };

  Operands(Context& shared, const FunctionCode& owner);

  Context& context;
  const FunctionCode& function;

  // Whether `value` can give it.
  [[nodiscard]] static bool is_simple(const ptx::Operand& operand);
  Value value(const ptx::Operand& operand);
  std::string as(const ptx::Operand& operand, Type type);
  // A statement. `target` is a register, or the sink.
  std::string assign(const ptx::Operand& target, const Value& result);
  // The C++ object behind a parameter or a local variable.
  std::string object_of(const ptx::Variable& variable);
  // Whether adding this to a pointer leaves it a pointer into the same memory.
  [[nodiscard]] bool is_index(const ptx::Operand& operand) const;

  // Of the registers that have been named, apart from the function's parameters.
  [[nodiscard]] std::string register_declarations() const;

 private:
  Value register_value(const ptx::Operand& operand);
  Value address_of(const ptx::Variable& variable);
  [[nodiscard]] bool has_pointer_origin(const ptx::Origins& origins) const;
  [[nodiscard]] bool may_give_count(const ptx::Instruction& instruction) const;
  bool holds_pointer(uint32_t number);

  // Registers that may hold a number made from pointers, such as end - begin. As a char* it could never count
  // down to 0, and the compiler would drop that test.
  std::optional<std::set<uint32_t>> counts_;
  std::map<uint32_t, Value> registers_;
  std::map<const ptx::Variable*, std::string> objects_;
};

}  // namespace warpwise::tuner::recompile
