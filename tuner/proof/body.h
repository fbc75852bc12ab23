#pragma once

#include <bitset>
#include <optional>

#include "binary/ptx_lexer.h"
#include "binary/ptx_module.h"

// One PTX function as instructions, with its registers told apart by scope.
namespace warpwise::tuner {

// The special registers that a shape changes. Each has an x, a y and a z.
enum class Index : uint8_t { kThread, kBlockSize, kBlock, kGridSize };
inline constexpr uint32_t kIndexCount = 12;
constexpr uint32_t index_id(Index index, size_t axis) {
  return static_cast<uint32_t>(3 * static_cast<size_t>(index) + axis);
}
using IndexSet = std::bitset<kIndexCount>;

struct Leaf {
  enum class Kind : uint8_t { kRegister, kIndex, kInteger, kSymbol, kOtherSpecial };
  Kind kind = Kind::kSymbol;
  uint64_t value = 0;  // a register's number, an index_id or the integer
  std::string_view name;
};

struct Operand {
  std::vector<Leaf> leaves;
  bool is_plain = false;  // one leaf and nothing else: no address, vector or negation
  std::string_view text;
};

struct Instruction {
  std::string_view opcode;  // empty for a label
  std::vector<std::string_view> modifiers;
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  uint32_t line = 0;
  binary::PtxLexer::Location location;

  [[nodiscard]] bool has(std::string_view modifier) const;
  // Of a call: the function, or the register that holds its address.
  [[nodiscard]] const Leaf* call_target() const;
};

struct Body {
  const binary::PtxFunction* function = nullptr;
  std::set<std::string_view> directives;  // of the header, and the first word of each declaration
  std::set<std::string_view> parameters;
  std::vector<Instruction> instructions;
  uint32_t registers = 0;

  // "ld.shared.f32 at tile.cu:12", or with the line of the PTX where there is no line information.
  [[nodiscard]] std::string place_of(const Instruction& instruction) const;
};

// Throws InputError.
Body parse_body(const binary::PtxFunction& function);

}  // namespace warpwise::tuner
