#pragma once

#include <algorithm>

#include "ptx/body.h"

// The values that the interpreter's instructions give.
namespace warpwise::tests::interpreted {

// Holds any 64-bit number, signed or not, and their sums.
__extension__ using Whole = __int128;
__extension__ using Bits = unsigned __int128;

struct Type {
  int bits = 1;
  bool is_signed = false;
  bool is_float = false;

  [[nodiscard]] Whole number_in(uint64_t pattern) const {
    const Whole range = Whole{1} << bits;
    const Whole low = pattern % range;
    return is_signed && low >= range / 2 ? low - range : low;
  }
  [[nodiscard]] Whole clamped(Whole number) const {
    const Whole least = is_signed ? -(Whole{1} << (bits - 1)) : 0;
    return std::clamp(number, least, least + (Whole{1} << bits) - 1);
  }
};

// The destination's comes first.
std::vector<Type> types_of(const ptx::Instruction& instruction);

// The bits of the destination. Throws std::logic_error for an instruction that it does not know.
uint64_t result_of(const ptx::Instruction& instruction, std::vector<uint64_t> sources);

}  // namespace warpwise::tests::interpreted
