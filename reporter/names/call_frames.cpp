#include "reporter/names/call_frames.h"

#include <re2/re2.h>

#include <ranges>

#include "os/framework_module.h"
#include "os/python_code.h"

namespace warpwise::reporter {
namespace {

// Takes the frames of a path that has Python's, outermost first.
class PythonFolder {
 public:
  void add(const proto::Frame& frame) {
    // torch.profiler puts this around each call of a module, and knows no qualified names.
    static const RE2 module_call(R"(nn\.Module: (.*?)(?:_\d+)?)");
    std::string module;
    if (frame.is_range) {
      shown_.push_back({CallFrame::kRange, frame.function});
    } else if (frame.is_operator) {
      add_operator(frame.function);
    } else if (!frame.is_python) {
      if (const std::string name = python_name_of(frame); !name.empty()) push({CallFrame::kNative, name});
    } else if (frame.file.empty() && RE2::FullMatch(frame.function, module_call, &module)) {
      push({.kind = CallFrame::kPython, .name = module, .module = module});
      bare_module_ = shown_.size() - 1;
    } else if (frame.function == "forward" && bare_module_) {
      CallFrame& called = shown_[*std::exchange(bare_module_, std::nullopt)];
      called = {CallFrame::kPython, called.module + ".forward", frame.file, frame.line, is_users(frame),
                called.module};
    } else if (!is_plumbing(frame)) {
      constexpr std::string_view kForward = ".forward";
      if (frame.function.ends_with(kForward))
        module = frame.function.substr(0, frame.function.size() - kForward.size());
      push({CallFrame::kPython, frame.function, frame.file, frame.line, is_users(frame), module});
    }
  }

  std::vector<CallFrame> take() { return std::move(shown_); }

 private:
  void push(CallFrame frame) {
    shown_.push_back(std::move(frame));
    bare_module_.reset();
  }

  void add_operator(const std::string& name) {
    const CallFrame last = shown_.empty() ? CallFrame() : shown_.back();
    // The engine's call of an autograd node has the node's name.
    if (last.kind == CallFrame::kOperator && last.name == name) return;
    // A built-in function only hands on to its operator.
    const bool is_built_in = last.kind == CallFrame::kPython || last.kind == CallFrame::kNative;
    if (is_built_in && !shown_.empty() && last.file.empty() && last.module.empty()) shown_.pop_back();
    push({CallFrame::kOperator, name});
  }

  std::vector<CallFrame> shown_;
  std::optional<size_t> bare_module_;  // the place of a module whose forward() has not begun
};

}  // namespace

bool is_plumbing(const proto::Frame& frame) {
  static const RE2 dispatch(R"((?:.*\.)?(?:inner|_?fn|new_forward|__torch_function__))");
  static const RE2 dispatching_file(
      R"((?:^|/)(?:torch/(?:_ops|_jit_internal|overrides|utils/_contextlib|_compile)|runpy|contextlib|functools)\.py$)");
  return !is_users(frame) &&
         (os::is_python_wrapper(frame.file, frame.function) || RE2::FullMatch(frame.function, dispatch) ||
          RE2::PartialMatch(frame.file, dispatching_file));
}

std::vector<CallFrame> sampled_frames(const CallPath* path) {
  if (path == nullptr || path->has_python)
    return path == nullptr ? std::vector<CallFrame>() : shown_frames(*path, nullptr);
  const std::vector<const proto::Frame*> stack = path->node->frames();
  std::vector<CallFrame> shown;
  for (const proto::Frame* frame : std::views::reverse(stack)) {
    const CallSite place = native_place(*frame);
    shown.push_back({CallFrame::kNative, place.function, place.file, place.line});
  }
  return shown;
}

std::vector<CallFrame> xla_frames(std::string_view range) {
  static const RE2 module("XlaModule:#hlo_module=([^,#]+)");
  // A loop's thunk has those of its body inside it.
  static const RE2 innermost_operation(".*Thunk:#[^#]*hlo_op=([^,#]+)");
  std::vector<CallFrame> frames;
  std::string name;
  if (RE2::PartialMatch(range, module, &name))
    frames.push_back({.kind = CallFrame::kRange, .name = name, .module = name});
  if (RE2::PartialMatch(range, innermost_operation, &name)) frames.push_back({CallFrame::kOperator, name});
  return frames;
}

std::vector<CallFrame> shown_frames(const CallPath& path, const KernelName* kernel) {
  const std::vector<const proto::Frame*> stack = path.node->frames();
  PythonFolder folder;
  for (const proto::Frame* frame : std::views::reverse(stack)) {
    if (path.has_python || frame->is_range) folder.add(*frame);
  }
  std::vector<CallFrame> shown = folder.take();
  if (path.has_python) return shown;

  std::vector<CallSite> sites = native_user_frames(stack, SIZE_MAX);
  sites.erase(sites.begin(), std::ranges::find_if_not(
                                 sites, [&](const CallSite& site) { return is_stub_of(site, kernel); }));
  // The last is the bare module, which stands in where no function is known.
  if (sites.size() > 1) sites.pop_back();
  for (const CallSite& site : std::views::reverse(sites)) {
    shown.push_back({CallFrame::kNative,
                     site.function.empty() ? std::string(os::file_name(site.module)) : site.function,
                     site.file, site.line, true});
  }
  if (!sites.empty() && !sites.front().called.empty())
    shown.push_back({CallFrame::kNative, sites.front().called});
  return shown;
}

}  // namespace warpwise::reporter
