#pragma once

#include <cmath>
#include <span>

#include "reporter/render/html.h"
#include "reporter/render/json_value.h"

// What the data of the HTML pages share.
namespace warpwise::reporter {

// A page's data leaves out what is unknown, which keeps that of 10,000 configurations small.
inline Json known(std::initializer_list<std::pair<const char*, Json>> members) {
  Json object = Json::object();
  for (const auto& [name, value] : members) {
    if (!value.is_null()) object[name] = value;
  }
  return object;
}

template <typename Items>
auto first_of(const Items& items, size_t count) {
  return std::span(items).first(std::min(items.size(), count));
}

inline Json rounded(std::optional<double> fraction) {
  return fraction ? Json(std::round(*fraction * 1e4) / 1e4) : Json();
}

// An object's text, ready for more members.
inline std::string left_open(const Json& object) {
  std::string text = compact(object);
  text.back() = ',';
  return text;
}

Json times_for_page(const Times& times);
// The last members of the page's data, and its end: the kernels, their curves, and the advice that points at
// them.
void write_kernels(const Summary& summary, const JsonSink& write);
// The account of the run, its step and its lines.
void add_time(Json& page, const Summary& summary);
// What `tune` found and tried.
Json plan_json(const HtmlOptions& options, const Summary& summary);

}  // namespace warpwise::reporter
