#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Text that comes from an application or a file must stay text wherever it is shown.
namespace warpwise {

// Replaces control characters, which a terminal would obey, and bytes that are not UTF-8, by '?'.
std::string printable(std::string_view text);

// How many code points UTF-8 text has, and the offset of one of them.
size_t width_of(std::string_view text);
size_t offset_of_letter(std::string_view text, size_t letter);
// Printable text with its middle cut out, if it is wider than `width`.
std::string fitted(std::string_view text, size_t width);

// A printable CSV field that a spreadsheet does not take for a formula.
std::string csv_field(std::string_view text);

// A printable word that a shell takes as it is.
std::string shell_word(const std::string& word);

// Always 16 digits.
std::string hexadecimal(uint64_t value);

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);

}  // namespace warpwise
