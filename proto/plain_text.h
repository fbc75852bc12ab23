#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Text that comes from an application or a file must stay text wherever it is shown.
namespace warpwise::proto {

// Replaces control characters, which a terminal would obey, and bytes that are not UTF-8, by '?'.
std::string printable(std::string_view text);

// A printable CSV field that a spreadsheet does not take for a formula.
std::string csv_field(std::string_view text);

// A printable word that a shell takes as it is.
std::string shell_word(const std::string& word);

// Always 16 digits.
std::string hexadecimal(uint64_t value);

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);

}  // namespace warpwise::proto
