#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "reporter/model/summary.h"

namespace warpwise::reporter {

using Json = nlohmann::ordered_json;

inline Json json_of(Dim3 extent) { return {extent.x, extent.y, extent.z}; }

// What is unknown is null.
template <typename Value>
Json json_of(const std::optional<Value>& value) {
  if (!value) return nullptr;
  if constexpr (std::is_same_v<Value, Dim3>) {
    return json_of(*value);
  } else {
    return *value;
  }
}
inline Json json_of(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <typename Items, typename Convert>
Json list_of(const Items& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

// On one line, and only ASCII.
std::string compact(const Json& value);

// One line for each member, and for each object in a member's list: small, and easy to diff. Only ASCII, so
// that a name cannot drive a terminal.
std::string json_text(const Json& document);

}  // namespace warpwise::reporter
