#include "inject/reshape/applier.h"

#include <algorithm>

#include "inject/own_work.h"
#include "inject/per_thread.h"
#include "inject/reshape/reshaping_driver.h"
#include "proto/input_error.h"

namespace warpwise::inject::reshape {
namespace {

// A thread's last decision for a kernel on a stream.
struct Remembered {
  uint64_t epoch = 0;
  CUcontext context = nullptr;
  LaunchCall call;
  const Applier::Binding* binding = nullptr;
  Decision decision;
};
using Memory = PerThread<std::array<Remembered, 256>>;

Decision decision_for(const Applier::Binding& binding, const Shape& shape) {
  const auto [rule, grid] =
      proto::choose_rule(binding.rules, shape.grid, shape.block, shape.dynamic_shared_bytes);
  if (rule == nullptr) return {binding.otherwise};
  return {Fate::kChanged, {grid, rule->new_block, rule->carve_out_percent}};
}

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
  if (Memory::find() == nullptr && !as_own_work(Memory::own)) return {Fate::kOtherCode};
  auto& memory = *Memory::find();
  Remembered& slot = memory[hash_of(call.function, call.stream, {}) % memory.size()];
  if (slot.epoch != epoch || slot.call.function != call.function || slot.call.stream != call.stream ||
      slot.context != current) {
    const bool is_known = as_own_work([&] {
      const Binding& binding =
          binding_of(call.function, context == nullptr ? context_of(call.stream) : context);
      slot = {epoch, current, call, &binding, decision_for(binding, call.shape)};
    });
    if (!is_known) return {Fate::kOtherCode};
  } else if (slot.call.shape != call.shape) {
    slot.call.shape = call.shape;
    slot.decision = decision_for(*slot.binding, call.shape);
  }
  return slot.decision.fate == Fate::kChanged && !is_plain(launch) ? Decision{Fate::kNotPlain}
                                                                   : slot.decision;
}

std::string Applier::last_line() const {
  constexpr const char* kWhy[] = {"",
                                  "with no rule",
                                  "on another GPU model",
                                  "whose code has changed or cannot be read",
                                  "of another block or size",
                                  "with clusters, cooperation or dependent launches",
                                  "whose new shape the driver refused",
                                  "in graph nodes that the program has read"};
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
