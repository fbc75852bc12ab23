#include "reporter/render/json_value.h"

namespace warpwise::reporter {

std::string compact(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

std::string json_text(const Json& document) {
  const auto lines = [](const Json& value, const std::string& indent) {
    if (!value.is_array() || value.empty() || !value.front().is_object()) return compact(value);
    std::string text = "[";
    for (const Json& item : value) text += (text.size() > 1 ? ",\n  " : "\n  ") + indent + compact(item);
    return text + "\n" + indent + "]";
  };
  if (!document.is_object()) return lines(document, "") + '\n';
  std::string text = "{";
  for (const auto& member : document.items()) {
    text += (text.size() > 1 ? ",\n  " : "\n  ") + compact(member.key()) + ": " + lines(member.value(), "  ");
  }
  return text + "\n}\n";
}

}  // namespace warpwise::reporter
