#include "reporter/render/json_value.h"

#include <sstream>
#include <utility>

namespace warpwise::reporter {
namespace {

void write_lines(std::ostream& out, const LongList& list, const char* indent) {
  if (list.size == 0) out << "[]";
  for (size_t index = 0; index < list.size; ++index)
    out << (index == 0 ? "[\n  " : ",\n  ") << indent << compact(list.item(index));
  if (list.size > 0) out << '\n' << indent << ']';
}

void write_value(std::ostream& out, const Json& value, const char* indent) {
  if (value.is_array() && !value.empty() && value.front().is_object()) {
    write_lines(out, {"", value.size(), [&](size_t index) { return value[index]; }}, indent);
  } else {
    out << compact(value);
  }
}

}  // namespace

std::string compact(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

void write_json(std::ostream& out, const Json& document, const LongList& list) {
  const char* lead = "{\n  ";
  for (const auto& member : document.items()) {
    out << std::exchange(lead, ",\n  ") << compact(member.key()) << ": ";
    if (member.key() == list.key) {
      write_lines(out, list, "  ");
    } else {
      write_value(out, member.value(), "  ");
    }
  }
  out << "\n}\n";
}

std::string json_text(const Json& document) {
  std::ostringstream text;
  if (document.is_object()) {
    write_json(text, document, {});
  } else {
    write_value(text, document, "");
    text << '\n';
  }
  return std::move(text).str();
}

}  // namespace warpwise::reporter
