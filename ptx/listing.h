#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpwise::ptx {

// The units of PTX in a text as people save it: a file of PTX, several with NULs between them, or what
// `cuobjdump -ptx` prints. Empty if it is none of these.
std::vector<std::string> units_in(std::string_view text);

}  // namespace warpwise::ptx
