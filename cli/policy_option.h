#pragma once

#include <filesystem>

#include "cli/arguments.h"
#include "cli/input_files.h"
#include "reporter/compare/policy.h"

namespace warpwise::cli {

inline constexpr Option kConfigOption = {
    "config", "FILE",
    "thresholds, budgets and your own collectives (default warpwise.toml, if there is one)"};

inline constexpr Option kCollectivesOption = {
    "config", "FILE", "names your own collectives (default warpwise.toml, if there is one)"};

inline reporter::compare::Policy policy_of(const Arguments& arguments) {
  const std::string path = arguments.text("config").value_or("warpwise.toml");
  return arguments.has("config") || std::filesystem::exists(path)
             ? reporter::compare::read_policy(as_file(path))
             : reporter::compare::Policy{};
}

}  // namespace warpwise::cli
