#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "binary/source_lines.h"
#include "proto/events.pb.h"

namespace warpwise::collector {

// Puts names and lines to call stacks while their modules are at hand, so that a trace stands alone.
class CallSites {
 public:
  // Empty if there is nothing to add to the stack.
  std::optional<wire::CallStack> resolve(const wire::CallStack& stack);

 private:
  struct Module {
    std::filesystem::file_time_type written;
    binary::SourceLines lines;
    std::map<uint64_t, std::vector<binary::SourceLocation>> resolved;
  };
  const std::vector<binary::SourceLocation>& locations_of(const wire::Frame& frame);

  std::map<std::string, Module> modules_;
};

}  // namespace warpwise::collector
