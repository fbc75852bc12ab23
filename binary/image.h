#pragma once

#include <string_view>
#include <vector>

namespace warpwise::binary {

// What was given to the driver to make a module.
struct Image {
  std::string_view bytes;  // a fatbin, a cubin or PTX
  // With -rdc, the fatbins that were linked into `bytes`. Only they have the PTX.
  std::vector<std::string_view> linked;
  bool is_in_program = false;  // nvcc embedded it, so it lasts as long as the module
};

// Finds the extent of an image that the driver has accepted. One that is no fatbin or cubin is taken for
// text.
Image image_at(const void* address);

}  // namespace warpwise::binary
