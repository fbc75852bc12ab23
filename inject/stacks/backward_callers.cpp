#include "inject/stacks/backward_callers.h"

#include "inject/platform/symbols.h"

namespace warpwise::inject {
namespace {

// The number of the backward pass that this thread works on, or -1 for none. Empty if PyTorch does not say.
std::optional<int> current_pass() {
  static const auto graph_task_id = reinterpret_cast<int (*)()>(
      symbol_in_loaded("libtorch_cpu.so", "_ZN5torch8autograd25get_current_graph_task_idEv"));
  return graph_task_id == nullptr ? std::nullopt : std::optional(graph_task_id());
}

}  // namespace

// Checkpointing starts a pass within a pass, and the caller has then not moved.
bool BackwardCaller::is_where_it_was() const {
  if (caller_ == nullptr || caller_->calls.load(std::memory_order_relaxed) != caller_calls_) return false;
  CheckedMemory memory;
  const bool has_users_line = path_.has(CodeKind::kUsers);
  return std::ranges::all_of(path_.lines, [&](const PythonPath::Line& line) {
    const auto& [address, code, offset] = line.frame;
    return (has_users_line && line.kind != CodeKind::kUsers) ||
           instruction_offset(*process_python().layout, memory, address, code) == offset;
  });
}

PythonPath BackwardCaller::path_in_backward(PythonPaths& paths, const SharedThread& thread) {
  const uintptr_t state = thread.state.load(std::memory_order_acquire);
  if (state == 0 || thread.is_backward_thread) return {};
  if (!memory_) memory_ = std::make_unique<BufferedMemory>();
  memory_->refresh();
  std::vector<PythonFrame> frames;
  PythonPath path;
  for (const size_t most : {size_t{1}, kMaxPythonFrames}) {
    read_python_frames(process_python(), *memory_, state, frames, most);
    paths.identify(*memory_, frames, path);
    if (!path.ends_in(CodeKind::kBackward)) return {};
  }
  return path;
}

// Reading another thread's frames takes system calls, so it is done once in a pass.
void BackwardCaller::update(PythonPaths& paths) {
  const std::optional<int> pass = current_pass();
  // PyTorch's other threads, such as Gloo's, are never in a pass, and so get no caller.
  if (pass && std::exchange(pass_, *pass) == *pass) return;
  const SharedThread* const known = is_where_it_was() ? caller_ : nullptr;
  if (known != nullptr && !pass) return;
  int callers = known == nullptr ? 0 : 1;
  for (const SharedThread& thread : calling_threads()) {
    if (&thread == known) continue;
    PythonPath path = path_in_backward(paths, thread);
    if (path.lines.empty()) continue;
    ++callers;
    caller_ = &thread;
    caller_calls_ = thread.calls.load(std::memory_order_relaxed);
    path_ = std::move(path);
  }
  if (callers == 1) return;
  caller_ = nullptr;
  path_ = {};
}

}  // namespace warpwise::inject
