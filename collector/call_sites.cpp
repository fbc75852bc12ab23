#include "collector/call_sites.h"

#include <algorithm>
#include <utility>

#include "os/framework_module.h"

namespace warpwise::collector {
namespace {

constexpr size_t kMaxOpenModules = 64;
constexpr size_t kMaxTextBytes = 4096;
constexpr int kMaxFrames = 256;
constexpr size_t kEmitAtBytes = size_t{1} << 20;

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
  resolved.set_site(stack.site());
  // The one native frame of a Python site is the function that the user's line called.
  const bool is_of_python = std::ranges::any_of(stack.frames(), &wire::Frame::is_python);
  // A sample of native code has only its instruction, which may be in the C library.
  const bool is_sample = stack.frames_size() == 1 && os::is_runtime_module(stack.frames(0).module());
  bool has_names = false;
  int native_frames = 0;
  for (const wire::Frame& frame : stack.frames()) {
    const bool is_native = !frame.is_python() && !frame.is_range();
    if (is_native && native_frames >= kMaxFrames) break;
    if (!is_native || (!is_of_python && !is_sample && os::is_framework_module(frame.module()))) {
      native_frames += is_native ? 1 : 0;
      *resolved.add_frames() = frame;
      continue;
    }
    for (const binary::SourceLocation& location : locations_of(frame)) {
      ++native_frames;
      wire::Frame& named = *resolved.add_frames() = frame;
      named.set_function(location.function.substr(0, kMaxTextBytes));
      named.set_file(location.file.substr(0, kMaxTextBytes));
      named.set_line(location.line);
      has_names = has_names || !location.function.empty() || !location.file.empty();
    }
  }
  return has_names ? std::optional(std::move(resolved)) : std::nullopt;
}

void CallSites::resolve(const wire::Batch& batch, const proto::BatchHandler& emit) {
  proto::Batch emitted;
  wire::Batch& resolved = emitted.records;
  size_t bytes = 0;
  const auto flush = [&] {
    resolved.set_process_id(batch.process_id());
    if (std::exchange(bytes, 0) > 0) emit(emitted);
    resolved.Clear();
  };
  for (const auto& [stacks, add] : {std::pair(&batch.sites(), &wire::Batch::add_sites),
                                    {&batch.call_stacks(), &wire::Batch::add_call_stacks}}) {
    for (const wire::CallStack& stack : *stacks) {
      std::optional<wire::CallStack> named = resolve(stack);
      if (!named) continue;
      bytes += named->ByteSizeLong();
      *(resolved.*add)() = std::move(*named);
      if (bytes >= kEmitAtBytes) flush();
    }
  }
  flush();
}

}  // namespace warpwise::collector
