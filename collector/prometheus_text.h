#pragma once

#include <fmt/core.h>

#include <string>

// Prometheus's text format.
namespace warpwise::collector {

inline std::string heading(std::string_view name, std::string_view help) {
  return fmt::format("# HELP warpwise_{0} {1}\n# TYPE warpwise_{0} {2}\n", name, help,
                     name.ends_with("_total") ? "counter" : "gauge");
}

// `values` maps each series's labels to its value.
template <typename Values>
std::string family(std::string_view name, std::string_view help, const Values& values) {
  std::string text = heading(name, help);
  for (const auto& [labels, value] : values)
    text += fmt::format("warpwise_{}{{{}}} {}\n", name, labels, value);
  return text;
}

}  // namespace warpwise::collector
