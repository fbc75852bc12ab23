#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <string>

namespace warpwise::binary {

// See SourceLines::argument_name.
std::string name_in_argument(Dwarf_Die function, uint32_t argument, uint64_t offset, uint64_t bytes);

}  // namespace warpwise::binary
