#include "ptx/listing.h"

#include <algorithm>

#include "ptx/module.h"
#include "text/plain_text.h"

namespace warpwise::ptx {
namespace {

bool is_heading(std::string_view line) { return line.starts_with("Fatbin ") || line.starts_with("member "); }

std::vector<std::string> units_in_listing(std::string_view text) {
  std::vector<std::string> units;
  bool is_in_unit = false;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    if (trimmed(line).starts_with(".version")) units.emplace_back();
    is_in_unit = trimmed(line).starts_with(".version") || (is_in_unit && !is_heading(line));
    if (is_in_unit) units.back() += line;
  }
  return units;
}

}  // namespace

std::vector<std::string> units_in(std::string_view text) {
  // ptxas takes a CR for a space, so it ends lines only in a file that has no other line ends.
  std::string lines(without_byte_order_mark(text));
  if (lines.find('\n') == std::string::npos) std::ranges::replace(lines, '\r', '\n');
  if (is_heading(trimmed(lines))) return units_in_listing(lines);

  std::vector<std::string> units;
  for (size_t start = 0; (start = lines.find_first_not_of('\0', start)) != std::string::npos;) {
    const std::string_view part = std::string_view(lines).substr(start, lines.find('\0', start) - start);
    start += part.size();
    if (trimmed(part).empty()) continue;
    if (units.empty() && !is_ptx(part)) break;
    units.emplace_back(part);
  }
  return units;
}

}  // namespace warpwise::ptx
