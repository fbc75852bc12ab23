#pragma once

#include "formats/plan.h"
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

// What `tune` tried. `path` and `command` make the line that applies the plan.
Json plan_json(const formats::Plan& plan, const std::string& path, const std::vector<std::string>& command);

}  // namespace warpwise::reporter
