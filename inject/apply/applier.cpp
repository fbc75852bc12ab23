#include "inject/apply/applier.h"

#include <cinttypes>
#include <cstdio>

#include <algorithm>

#include "inject/core/guard.h"
#include "inject/core/per_thread.h"
#include "inject/core/warn.h"
#include "inject/relaunch/tuning_driver.h"
#include "text/input_error.h"

namespace warpwise::inject {
namespace {

// A thread's last decision for a kernel on a stream.
struct CachedDecision {
  uint64_t epoch = 0;
  CUcontext context = nullptr;
  LaunchCall call;
  const Applier::Binding* binding = nullptr;
  Decision decision;
};
using DecisionCache = PerThread<std::array<CachedDecision, 256>>;

Decision decision_for(const Applier::Binding& binding, const Shape& shape) {
  const auto [rule, variant] =
      formats::choose_rule(binding.rules, shape.grid, shape.block, shape.dynamic_shared_bytes);
  if (rule == nullptr) return {binding.otherwise};
  return {PlanOutcome::kChanged, variant};
}

}  // namespace

Applier::Applier(const formats::Plan& plan, Modules& modules) : modules_(modules) {
  for (const formats::Rule& rule : plan.rules) {
    if (rule.enabled) rules_.emplace(rule.kernel, rule);
  }
}

Applier::Binding Applier::bind(CUfunction function) {
  const std::string name = kernel_name(function);
  const auto [first, last] = rules_.equal_range(name);
  if (first == last) return {};
  Binding binding{PlanOutcome::kOtherShape};
  const std::string gpu = gpu_name();
  for (auto entry = first; entry != last; ++entry) {
    if (entry->second.gpu == gpu) binding.rules.push_back(&entry->second);
  }
  if (binding.rules.empty()) return {PlanOutcome::kOtherGpu};
  try {
    const ptx::CodeHash hash = modules_.module_of(function).code().code_hash(name);
    std::erase_if(binding.rules, [&](const formats::Rule* rule) { return !hash.matches(rule->code); });
  } catch (const InputError&) {
    binding.rules.clear();
  }
  return binding.rules.empty() ? Binding{PlanOutcome::kOtherCode} : binding;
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
  if (DecisionCache::find() == nullptr && !run_guarded(DecisionCache::own)) return {PlanOutcome::kOtherCode};
  auto& cache = *DecisionCache::find();
  CachedDecision& slot = cache[hash_of(call.function, call.stream, {}) % cache.size()];
  if (slot.epoch != epoch || slot.call.function != call.function || slot.call.stream != call.stream ||
      slot.context != current) {
    const bool is_known = run_guarded([&] {
      const Binding& binding =
          binding_of(call.function, context == nullptr ? context_of(call.stream) : context);
      slot = {epoch, current, call, &binding, decision_for(binding, call.shape)};
    });
    if (!is_known) return {PlanOutcome::kOtherCode};
  } else if (slot.call.shape != call.shape) {
    slot.call.shape = call.shape;
    slot.decision = decision_for(*slot.binding, call.shape);
  }
  return slot.decision.outcome == PlanOutcome::kChanged && !is_plain(launch)
             ? Decision{PlanOutcome::kNotPlain}
             : slot.decision;
}

void Applier::count(const PlanOutcomeCounts& launches) {
  for (size_t outcome = 0; outcome < launches.size(); ++outcome)
    count(static_cast<PlanOutcome>(outcome), launches[outcome]);
}

void Applier::report_counts() const noexcept {
  constexpr const char* kWhy[] = {"",
                                  "with no rule",
                                  "on another GPU model",
                                  "whose code has changed or cannot be read",
                                  "of another block or size",
                                  "with clusters, cooperation or dependent launches",
                                  "whose new shape the driver refused",
                                  "in graph nodes that the program has read"};
  uint64_t skipped = 0;
  char reasons[512] = "";
  for (size_t outcome = 1, size = 0; outcome < counts_.size(); ++outcome) {
    const uint64_t count = counts_[outcome];
    skipped += count;
    if (count > 0) {
      size += std::snprintf(reasons + size, sizeof reasons - size, "%s %" PRIu64 " %s", size == 0 ? ":" : ";",
                            count, kWhy[outcome]);
    }
  }
  const uint64_t changed = counts_[0];
  char totals[80];
  std::snprintf(totals, sizeof totals, "%" PRIu64 " %s changed, %" PRIu64 " skipped", changed,
                changed == 1 ? "launch" : "launches", skipped);
  warn(totals, reasons);
}

}  // namespace warpwise::inject
