#pragma once

#include <string>
#include <string_view>

namespace warpwise {

// Its bytes in groups of hexadecimal digits, as nvidia-smi writes them after "GPU-".
inline std::string uuid_text(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (size_t index = 0; index < bytes.size(); ++index) {
    if (index == 4 || index == 6 || index == 8 || index == 10) text += '-';
    const auto byte = static_cast<unsigned char>(bytes[index]);
    text += {kDigits[byte / 16], kDigits[byte % 16]};
  }
  return text;
}

}  // namespace warpwise
