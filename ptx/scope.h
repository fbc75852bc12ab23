#pragma once

#include <unordered_map>

#include "ptx/declaration.h"

namespace warpwise::ptx {

struct Function;

// What a name stands for.
struct Symbol {
  enum class Kind : uint8_t { kUndeclared, kVariable, kFunction, kLabel, kSpecialRegister };

  Kind kind = Kind::kUndeclared;
  uint32_t member = 0;  // of a family
  uint32_t number = 0;  // counts a function's registers from 0, and likewise its labels
  const Variable* variable = nullptr;
  const Function* function = nullptr;  // its first declaration

  [[nodiscard]] bool is_in(Space space) const { return variable != nullptr && variable->space == space; }
};

// The variables and functions of a module, of a function or of a block in braces. It finds them as ptxas
// does:
//  - A name is known from its declaration on.
//  - All the digits that end a name are its number in a family, modulo 2^32. So with "%r<9>", %r1, %r01 and
//    %r4294967297 are one register, and "%r1<5>" declares nothing that can be named.
//  - A family comes before a single name. A number past its end is looked for in the outer scopes.
class Scope {
 public:
  // Both must outlive the scope. Of two declarations of a name, the first counts.
  void declare(const Variable& variable);
  void declare(std::string_view name, const Function& function);

  // `name` lies in the same text as the declarations.
  [[nodiscard]] std::optional<Symbol> find(std::string_view name) const;

 private:
  std::unordered_map<std::string_view, Symbol> names_;
  std::unordered_map<std::string_view, const Variable*> families_;
};

}  // namespace warpwise::ptx
