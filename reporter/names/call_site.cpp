#include "reporter/names/call_site.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <ranges>

#include "ingest/demangle.h"
#include "os/framework_module.h"
#include "os/python_code.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kMaxUserFrames = 4;

std::string function_of(const proto::Frame& frame) {
  static const RE2 anonymous(R"(\(anonymous namespace\)::)");
  // GCC names a function's clones by a suffix, and the linker its versions.
  const std::string full = ingest::demangle(frame.function.substr(0, frame.function.find_first_of(".@")));
  // That is all that debug information calls a lambda, and its brackets are no signature.
  if (full.starts_with("operator()")) return "operator()";
  std::string function(ingest::without_signature(full));
  RE2::GlobalReplace(&function, anonymous, "");
  return function;
}

std::string framework_of(const proto::Frame& frame) {
  // Only torch.profiler marks these.
  if (frame.is_operator || frame.is_of_package) return "PyTorch";
  const std::string& path = frame.is_python ? frame.file : frame.module;
  // Only what is inside the environment counts, since that may itself be named after a framework.
  static const RE2 package("^.*/(?:lib)?(torch|cupy|jax)");
  const size_t environment = path.rfind("-packages/");
  std::string name;
  if (!RE2::PartialMatch(path.substr(environment == std::string::npos ? 0 : environment), package, &name))
    return "";
  return name == "torch" ? "PyTorch" : name == "cupy" ? "CuPy" : "JAX";
}

bool starts_in_xla(std::span<const proto::Frame* const> stack) {
  for (const proto::Frame* frame : std::views::reverse(stack)) {
    const std::string_view module = os::file_name(frame->module);
    if (!os::is_runtime_module(module)) return module.starts_with("xla_cuda");
  }
  return false;
}

// Whether `outer` names what a line called better than `inner`, which lies inside it and may be null.
bool says_more(const proto::Frame& outer, const proto::Frame* inner) {
  if (outer.is_range || inner == nullptr) return !outer.is_range;
  if (!outer.is_python) return !inner->is_operator || !python_name_of(outer).empty();
  const bool is_inner_python = inner->is_python && !inner->is_operator && !inner->file.empty();
  return !is_inner_python || !os::is_python_wrapper(outer.file, outer.function);
}

// The user's innermost line or, with none, the outermost operator.
std::vector<CallSite> python_user_frames(std::span<const proto::Frame* const> stack) {
  const proto::Frame* called = nullptr;
  const proto::Frame* outer_operator = nullptr;
  for (const proto::Frame* frame : stack) {
    if (is_users(*frame)) {
      return {{frame->function, frame->file, frame->line, "python",
               called == nullptr ? "" : python_name_of(*called),
               called == nullptr ? "" : framework_of(*called), true}};
    }
    if (says_more(*frame, called)) called = frame;
    if (frame->is_operator) outer_operator = frame;
  }
  if (outer_operator == nullptr) return {};
  return {{.function = outer_operator->function, .framework = "PyTorch", .is_python = true}};
}

}  // namespace

bool is_users(const proto::Frame& frame) {
  return frame.is_python && !frame.is_operator && !frame.is_of_package &&
         os::is_users_python(frame.file, frame.function);
}

std::string python_name_of(const proto::Frame& frame) {
  static const RE2 binding(R"((?:THP[A-Za-z]+|THCPModule)_(\w+))");
  if (frame.is_python) return frame.function;
  std::string name;
  RE2::PartialMatch(function_of(frame), binding, &name);
  return name;
}

std::vector<CallSite> native_user_frames(std::span<const proto::Frame* const> stack, size_t most) {
  static const RE2 foreign_function(
      R"(^(cuda(Launch|Graph|Mem|Malloc|Free|Host|Stream|Event|Device|Thread|Func|Library|Occupancy|GetSymbol|SetDevice)\w*(<.*)?$|)"
      R"(cuLaunch|__cuda|__nv|libcudart_static|__device_stub|__wrapper__device_stub|__pgi|_start$|__libc_|)"
      R"((std|thrust|cub|cuda|cudart|cutlass|Kokkos|RAJA|at|c10|torch)::))");
  static const RE2 foreign_file(
      R"(cudafe1\.stub\.c$|/include/(crt/|cccl/|thrust/|cub/|c\+\+/|cuda_runtime\.h$)|/Kokkos_\w+\.hpp$)");
  static const RE2 internal_function("^(_|libcudart_static|cudaLaunch)");
  std::vector<CallSite> frames;
  std::optional<CallSite> module_only;
  std::string called;
  for (const proto::Frame* each : stack) {
    const proto::Frame& frame = *each;
    if (frame.is_range || os::is_framework_module(frame.module)) continue;
    if (!module_only) module_only = CallSite{.module = frame.module};
    if (frame.function.empty()) continue;
    const std::string function = function_of(frame);
    if (RE2::PartialMatch(function, foreign_function) || RE2::PartialMatch(frame.file, foreign_file)) {
      called = RE2::PartialMatch(function, internal_function) ? "" : function.substr(0, function.find('<'));
      continue;
    }
    frames.push_back({function, frame.file, frame.line, frame.module, called});
    if (frames.size() == most) break;
  }
  if (module_only) frames.push_back(*module_only);
  return frames;
}

CallSite native_place(const proto::Frame& frame) {
  CallSite place{frame.function.empty() ? std::string(os::file_name(frame.module)) : function_of(frame)};
  place.module = frame.module;
  if (!os::is_runtime_module(frame.module))
    std::tie(place.file, place.line) = std::tie(frame.file, frame.line);
  return place;
}

std::vector<std::string> CallPath::modules() const {
  std::vector<std::string> names;
  for (const proto::Frame* frame : node->frames()) {
    if (names.empty() || names.back() != frame->module) names.push_back(frame->module);
  }
  return names;
}

const CallPath& CallPaths::add(const wire::CallStack& stack) {
  std::vector<proto::Frame> frames;
  CallPath path;
  for (const wire::Frame& frame : stack.frames()) {
    frames.push_back({frame.address(), frame.line(), frame.is_python(), frame.is_operator(), frame.is_range(),
                      frame.is_of_package(), frame.function(), frame.file(), frame.module()});
    path.has_python = path.has_python || frame.is_python();
    path.name_bytes += frame.function().size() + frame.file().size();
  }
  std::unique_lock lock(mutex_);
  path.node = tree_.node_of(frames);
  if (const auto found = paths_.find(path.node); found != paths_.end()) return found->second;
  lock.unlock();
  const std::vector<const proto::Frame*> known = path.node->frames();
  path.is_compiling = std::ranges::any_of(known, [](const proto::Frame* frame) {
    return (frame->is_python && os::is_python_compiler(frame->file, frame->function)) ||
           (frame->is_range && frame->function == proto::kCudnnSearch);
  });
  path.waits_for_gpu = std::ranges::any_of(known, [](const proto::Frame* frame) {
    return frame->is_python && os::is_python_gpu_wait(frame->file, frame->function);
  });
  path.ends_at_compiled_call =
      !known.empty() && known.front()->file.ends_with("/torch/_dynamo/eval_frame.py");
  path.is_of_xla_thread = starts_in_xla(known);
  path.user_frames = path.has_python ? python_user_frames(known) : native_user_frames(known, kMaxUserFrames);
  lock.lock();
  return paths_.try_emplace(path.node, std::move(path)).first->second;
}

bool is_stub_of(const CallSite& frame, const KernelName* kernel) {
  if (kernel == nullptr || frame.function.empty() || frame.is_python) return false;
  // Debug information gives a static function's name without its scope.
  const std::string_view own_name = ingest::without_signature(kernel->full);
  return own_name == frame.function || own_name.ends_with("::" + frame.function);
}

std::optional<CallSite> find_call_site(const std::vector<CallSite>& frames, const KernelName* kernel) {
  const auto found =
      std::ranges::find_if_not(frames, [&](const CallSite& frame) { return is_stub_of(frame, kernel); });
  return found == frames.end() ? std::nullopt : std::optional(*found);
}

std::string call_site_text(const CallSite& site) {
  const std::string_view module = os::file_name(site.module);
  if (site.function.empty()) return fmt::format("{}, which has no symbols", module);
  if (site.is_operator()) return "the operator " + site.function;
  if (site.file.empty()) return fmt::format("{} in {}; compile with -g for the line", site.function, module);
  return fmt::format("{} ({}){}", site.function, line_text(site),
                     site.is_python && !site.called.empty() ? ", which calls " + site.called : "");
}

std::string stall_text(const LineCost& line) {
  return (line.stall_range.empty() ? ""
                                   : fmt::format(R"(, in the range "{}")", fitted(line.stall_range, 60))) +
         (line.stall_after ? ", after the wait at " + line_text(*line.stall_after) : "");
}

std::string line_text(const CallSite& site) {
  if (!site.file.empty()) return fmt::format("{}:{}", os::file_name(site.file), site.line);
  if (site.is_operator()) return site.function;
  return site.function.empty() ? std::string(os::file_name(site.module)) : site.function + "()";
}

}  // namespace warpwise::reporter
