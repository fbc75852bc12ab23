#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "text/input_error.h"

// Reading a file that may be damaged: every access is checked, and none needs alignment.
namespace warpwise::binary {

inline std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size, const char* what) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    throw InputError(std::string(what) + " is cut short or damaged");
  return bytes.substr(offset, size);
}

template <typename Structure>
Structure read_at(std::string_view bytes, uint64_t offset, const char* what) {
  Structure structure;
  std::memcpy(&structure, slice(bytes, offset, sizeof structure, what).data(), sizeof structure);
  return structure;
}

}  // namespace warpwise::binary
