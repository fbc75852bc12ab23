#include "collector/call_sites.h"

#include "os/framework_module.h"

namespace warpwise::collector {
namespace {

constexpr size_t kMaxOpenModules = 64;
constexpr size_t kMaxTextBytes = 4096;
constexpr int kMaxFrames = 256;

}  // namespace

const std::vector<binary::SourceLocation>& CallSites::locations_of(const wire::Frame& frame) {
  // A collector outlives many builds of one program.
  std::error_code ignored;
  const auto written = std::filesystem::last_write_time(frame.module(), ignored);
  auto module = modules_.find(frame.module());
  if (module == modules_.end() || module->second.written != written) {
    modules_.erase(frame.module());
    if (modules_.size() == kMaxOpenModules) modules_.clear();
    module = modules_.emplace(frame.module(), Module{written, binary::SourceLines(frame.module())}).first;
  }
  auto& locations = module->second.resolved[frame.address()];
  if (locations.empty()) locations = module->second.lines.resolve(frame.address());
  return locations;
}

std::optional<wire::CallStack> CallSites::resolve(const wire::CallStack& stack) {
  wire::CallStack resolved;
  resolved.set_configuration(stack.configuration());
  bool has_names = false;
  for (const wire::Frame& frame : stack.frames()) {
    if (resolved.frames_size() >= kMaxFrames) break;
    if (os::is_framework_module(frame.module())) {
      *resolved.add_frames() = frame;
      continue;
    }
    for (const binary::SourceLocation& location : locations_of(frame)) {
      wire::Frame& named = *resolved.add_frames() = frame;
      named.set_function(location.function.substr(0, kMaxTextBytes));
      named.set_file(location.file.substr(0, kMaxTextBytes));
      named.set_line(location.line);
      has_names = has_names || !location.function.empty() || !location.file.empty();
    }
  }
  return has_names ? std::optional(std::move(resolved)) : std::nullopt;
}

}  // namespace warpwise::collector
