#pragma once

#include <set>

#include "ptx/body.h"

namespace warpwise::ptx {

// Which pointers an address may be derived from.
struct Origins {
  // Each is a variable, or a kernel's parameter with the offset of a pointer in it.
  std::set<std::pair<const Variable*, uint64_t>> known;
  bool has_unknown = false;  // such as a pointer that is loaded from memory

  void add(const Origins& more);
  bool operator==(const Origins&) const = default;
};

// Follows pointers through a function's additions, moves and selections, in any order of its instructions.
class AddressOrigins {
 public:
  explicit AddressOrigins(const Body& body);

  // An address with no known origin has an unknown one.
  [[nodiscard]] Origins of(const Operand& address) const;
  // Of any value. An index has none.
  [[nodiscard]] Origins of_names_in(const Operand& operand) const;
  [[nodiscard]] const Origins& of_register(uint32_t number) const { return registers_[number]; }

 private:
  [[nodiscard]] Origins of_result(const Instruction& instruction, size_t element) const;

  const Body& body_;
  std::vector<Origins> registers_;
  bool has_settled_ = false;
};

}  // namespace warpwise::ptx
