#include "inject/reshape/applier.h"

#include <algorithm>

#include "inject/reshape/own_work.h"
#include "inject/reshape/reshaping_driver.h"
#include "proto/input_error.h"

namespace warpwise::inject::reshape {
namespace {

struct Remembered {
  uint64_t epoch = 0;
  CUfunction function = nullptr;
  CUstream stream = nullptr;
  CUcontext context = nullptr;
  const void* binding = nullptr;
};
constinit thread_local std::array<Remembered, 256> remembered;

}  // namespace

Applier::Applier(const proto::Plan& plan, Modules& modules) : modules_(modules) {
  for (const proto::Rule& rule : plan.rules) {
    if (rule.enabled) rules_.emplace(rule.kernel, rule);
  }
}

Applier::Binding Applier::bind(CUfunction function) {
  const std::string name = kernel_name(function);
  const auto [first, last] = rules_.equal_range(name);
  if (first == last) return {};
  Binding binding{Fate::kOtherShape};
  const std::string gpu = gpu_name();
  for (auto entry = first; entry != last; ++entry) {
    if (entry->second.gpu == gpu) binding.rules.push_back(&entry->second);
  }
  if (binding.rules.empty()) return {Fate::kOtherGpu};
  try {
    const std::string code = modules_.provenance_of(function).code().code_hash(name);
    std::erase_if(binding.rules, [&](const proto::Rule* rule) { return rule->code != code; });
  } catch (const InputError&) {
    binding.rules.clear();
  }
  return binding.rules.empty() ? Binding{Fate::kOtherCode} : binding;
}

const Applier::Binding& Applier::binding_of(CUfunction function, CUcontext context) {
  std::unique_lock lock(mutex_);
  if (const auto found = bound_.find({function, context}); found != bound_.end()) return *found->second;
  lock.unlock();
  const CurrentContext current(context);
  const Binding binding = bind(function);
  lock.lock();
  return *(bound_[{function, context}] = &*bindings_.insert(binding).first);
}

void Applier::forget_functions() {
  const std::lock_guard lock(mutex_);
  bound_.clear();
  ++process_state.epoch;
}

Decision Applier::decide(const Launch& launch, CUcontext context) noexcept {
  const LaunchCall& call = launch.call;
  const uint64_t epoch = process_state.epoch.load(std::memory_order_acquire);
  CUcontext current = context == nullptr ? current_context() : context;
  Remembered& slot = remembered[hash_of(call.function, call.stream, {}) % remembered.size()];
  if (slot.epoch != epoch || slot.function != call.function || slot.stream != call.stream ||
      slot.context != current) {
    const bool is_known = as_own_work([&] {
      const Binding& binding =
          binding_of(call.function, context == nullptr ? context_of(call.stream) : context);
      slot = {epoch, call.function, call.stream, current, &binding};
    });
    if (!is_known) return {Fate::kOtherCode};
  }

  const auto& binding = *static_cast<const Binding*>(slot.binding);
  const auto [rule, grid] =
      proto::choose_rule(binding.rules, call.shape.grid, call.shape.block, call.shape.dynamic_shared_bytes);
  if (rule == nullptr) return {binding.otherwise};
  return {is_plain(launch) ? Fate::kChanged : Fate::kNotPlain,
          {grid, rule->new_block, rule->carve_out_percent}};
}

std::string Applier::last_line() const {
  constexpr const char* kWhy[] = {"",
                                  "with no rule",
                                  "on another GPU model",
                                  "whose code has changed or cannot be read",
                                  "of another block or size",
                                  "with clusters, cooperation or dependent launches",
                                  "whose new shape the driver refused"};
  uint64_t skipped = 0;
  std::string reasons;
  for (size_t fate = 1; fate < counts_.size(); ++fate) {
    const uint64_t count = counts_[fate];
    skipped += count;
    if (count > 0) reasons += (reasons.empty() ? ": " : "; ") + std::to_string(count) + " " + kWhy[fate];
  }
  const uint64_t changed = counts_[0];
  return std::to_string(changed) + (changed == 1 ? " launch" : " launches") + " changed, " +
         std::to_string(skipped) + " skipped" + reasons;
}

}  // namespace warpwise::inject::reshape
