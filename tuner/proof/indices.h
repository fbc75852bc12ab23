#pragma once

#include <bitset>

#include "ptx/operand.h"

namespace warpwise::tuner {

// threadIdx, blockDim, blockIdx and gridDim: the special registers that a shape changes. Each has three axes.
enum class Index : uint8_t { kThread, kBlockSize, kBlock, kGridSize };
inline constexpr uint32_t kIndexCount = 12;
constexpr uint32_t index_id(Index index, size_t axis) {
  return static_cast<uint32_t>(3 * static_cast<size_t>(index) + axis);
}
using IndexSet = std::bitset<kIndexCount>;

// Empty unless the operand is one axis of one of them.
inline std::optional<uint32_t> index_id_of(const ptx::Operand& name) {
  if (name.symbol.kind != ptx::Symbol::Kind::kSpecialRegister || name.component.size() != 2)
    return std::nullopt;
  // PTX also calls the axes r, g and b.
  const size_t letter = std::string_view("xyzrgb").find(name.component[1]);
  constexpr std::string_view kNames[] = {"%tid", "%ntid", "%ctaid", "%nctaid"};
  for (size_t index = 0; letter != std::string_view::npos && index < std::size(kNames); ++index) {
    if (name.text == kNames[index]) return index_id(static_cast<Index>(index), letter % 3);
  }
  return std::nullopt;
}

}  // namespace warpwise::tuner
