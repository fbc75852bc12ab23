#include "text/range_name.h"

#include <algorithm>

namespace warpwise {
namespace {

constexpr std::string_view kDigits = "0123456789";

size_t digits_end(std::string_view text, size_t from) {
  return std::min(text.find_first_not_of(kDigits, from), text.size());
}

// 0 unless `text` starts with a field that PyTorch numbers anew for each call.
size_t numbered_field_bytes(std::string_view text) {
  for (const std::string_view field : {", seq = ", ", op_id = "}) {
    if (text.starts_with(field)) return digits_end(text, field.size());
  }
  if (!text.starts_with(", input_op_ids = ")) return 0;
  return std::min(text.find('/'), text.size());
}

}  // namespace

std::string folded_range_name(std::string_view name) {
  std::string folded;
  while (!name.empty()) {
    size_t bytes = numbered_field_bytes(name);
    if (bytes == 0) {
      const size_t digits = digits_end(name, 0);
      const char next = digits < name.size() ? static_cast<char>(name[digits] | 0x20) : ' ';
      bytes = std::max<size_t>(digits, 1);
      folded += digits > 0 && (next < 'a' || next > 'z') ? "*" : name.substr(0, bytes);
    }
    name.remove_prefix(bytes);
  }
  return folded;
}

}  // namespace warpwise
