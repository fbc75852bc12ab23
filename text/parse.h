#pragma once

#include <charconv>
#include <optional>
#include <string_view>

#include "text/plain_text.h"

namespace warpwise {

// Empty unless all of the text is one number, in no locale's style. `base` is for whole numbers.
template <typename Number, typename... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

// The value of a variable that switches something on or off.
inline std::optional<bool> parse_switch(std::string_view text) {
  const std::string value = lower_case(trimmed(text));
  if (value == "1" || value == "on" || value == "true" || value == "yes") return true;
  if (value == "0" || value == "off" || value == "false" || value == "no") return false;
  return std::nullopt;
}

}  // namespace warpwise
