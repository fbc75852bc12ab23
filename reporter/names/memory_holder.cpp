#include "reporter/names/memory_holder.h"

#include <re2/re2.h>

#include "os/python_code.h"
#include "reporter/model/units.h"
#include "reporter/names/call_frames.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

MemoryRole role_of(std::span<const proto::Frame* const> frames) {
  static const RE2 backward_operator(R"(.*Backward\d*|torch::autograd::AccumulateGrad)");
  static const RE2 optimiser_file(R"(/(?:torch|bitsandbytes)/optim/|/apex/optimizers/|/deepspeed/ops/adam/)");
  // Moving a module, building one of PyTorch's, or loading one.
  static const RE2 module_set_up(R"((?:.*\.)?(?:_apply|__init__|__deepcopy__))");
  const auto has = [&](auto test) {
    return std::ranges::any_of(frames, [&](const auto* frame) { return test(*frame); });
  };
  if (has([](const proto::Frame& frame) {
        return frame.is_operator ? RE2::FullMatch(frame.function, backward_operator)
                                 : os::is_python_backward(frame.file, frame.function);
      }))
    return MemoryRole::kBackward;
  if (has([](const proto::Frame& frame) {
        return frame.function == "forward" || frame.function.ends_with(".forward");
      }))
    return MemoryRole::kForward;
  if (has([](const proto::Frame& frame) { return RE2::PartialMatch(frame.file, optimiser_file); }))
    return MemoryRole::kOptimiser;
  const bool is_of_module = has([](const proto::Frame& frame) {
    return frame.function.ends_with("from_pretrained") ||
           (frame.file.find("/torch/nn/") != std::string::npos &&
            RE2::FullMatch(frame.function, module_set_up));
  });
  return is_of_module ? MemoryRole::kParameters : MemoryRole::kNone;
}

}  // namespace

MemoryHolder holder_at(const CallPath* path, wire::MemoryKind kind) {
  if (path == nullptr) return {.kind = kind};
  auto [module, operation] = module_and_operator(shown_frames(*path, nullptr));
  return {find_call_site(path->user_frames, nullptr), std::move(module), std::move(operation),
          kind == wire::MEMORY_TENSOR ? role_of(path->node->frames()) : MemoryRole::kNone, kind};
}

std::string line_text(const MemoryHolder& holder) {
  return holder.site ? line_text(*holder.site) : "(no line of yours)";
}

std::string holder_text(const MemoryHolder& holder) {
  std::vector<std::string> within;
  for (const std::string& name : {holder.module, holder.operation}) {
    if (!name.empty() && name != line_text(holder)) within.push_back(fitted(name, 60));
  }
  return line_text(holder) + (within.empty() ? "" : " (" + joined(within, ", ") + ")");
}

}  // namespace warpwise::reporter
