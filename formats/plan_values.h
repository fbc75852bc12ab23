#pragma once

#include "formats/toml_file.h"
#include "occupancy/reshape.h"

// The values that the parts of a plan share. Each refuses a wrong one, with its line.
namespace warpwise::formats::toml_file {

inline uint32_t number_of(Node node, uint32_t most = UINT32_MAX) {
  return static_cast<uint32_t>(count_of(node, most));
}

// 256, [256] and [256, 1, 1] are the same.
inline Dim3 extent_of(Node node) {
  if (node.is_integer()) return {number_of(node)};
  const toml::array& sizes = list_of(node, "[32, 8, 1]");
  if (sizes.empty() || sizes.size() > occupancy::kAxes.size())
    refuse(node.source(), "this must have one to three numbers");
  Dim3 extent;
  for (size_t axis = 0; axis < sizes.size(); ++axis) extent.*occupancy::kAxes[axis] = number_of(sizes[axis]);
  return extent;
}

inline Dim3 block_of(Node node) {
  const Dim3 block = extent_of(node);
  if (!occupancy::is_legal_block(block))
    refuse(node.source(), "a block has 1 to 1024 threads, and at most 64 in z");
  return block;
}

inline Dim3 grid_of(Node node) {
  const Dim3 grid = extent_of(node);
  if (!occupancy::is_legal_grid(grid))
    refuse(node.source(), "a grid has 1 to 2147483647 blocks in x, and 1 to 65535 in y and z");
  return grid;
}

template <typename Read>
auto each_of(Node node, const char* example, Read read) {
  std::vector<decltype(read(node))> items;
  for (Node item : list_of(node, example)) items.push_back(read(item));
  return items;
}

}  // namespace warpwise::formats::toml_file
