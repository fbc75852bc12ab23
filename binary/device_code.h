#pragma once

#include "binary/fatbin.h"

namespace warpwise::binary {

// The fatbins of a fatbin file, an executable, a shared library, an object or an archive.
struct DeviceCode {
  std::vector<Fatbin> relocatable;  // from -rdc, before device linking
  std::vector<Fatbin> linked;
};

// Whether it starts as one of those files, or as a cubin.
bool is_compiled(std::string_view bytes);
// Not for a cubin. Throws InputError if there is none.
DeviceCode device_code_in(std::string_view file);

}  // namespace warpwise::binary
