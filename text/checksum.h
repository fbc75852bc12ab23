#pragma once

#include <string>
#include <string_view>

namespace warpwise {

// CRC-64/XZ, as 16 digits. It stays the same in every release, and it has only accidents to detect.
std::string hash_text(std::string_view bytes);

}  // namespace warpwise
