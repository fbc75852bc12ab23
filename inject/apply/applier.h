#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <set>

#include "formats/plan.h"
#include "inject/relaunch/memory_map.h"
#include "inject/relaunch/new_code.h"

namespace warpwise::inject {

struct Decision {
  PlanOutcome outcome = PlanOutcome::kNoRule;
  Variant variant;                // if it is to be changed; without its code,
  CUfunction function = nullptr;  // which is loaded as this
};

// Decides what a plan does to each launch, and counts the outcomes.
class Applier {
 public:
  // The rules for one kernel's code on one GPU, or why there are none.
  struct Binding {
    PlanOutcome otherwise = PlanOutcome::kNoRule;
    std::vector<const formats::Rule*> rules;
    std::vector<CUfunction> functions;  // of each rule that has code
    Parameters parameters;              // if any has

    auto operator<=>(const Binding&) const = default;
  };

  Applier(const formats::Plan& plan, Modules& modules, MemoryMap& memory);
  // Whether any rule has a condition on pointers.
  [[nodiscard]] bool needs_memory() const { return needs_memory_; }

  // For a launch that runs in `context` or, if that is null, in its stream's. A kernel that this thread has
  // launched before takes a lock only to look its pointers up.
  Decision decide(const Launch& launch, CUcontext context = nullptr) noexcept;
  // The driver may give their handles to other kernels.
  void forget_functions();
  void forget_contexts();

  void count(PlanOutcome outcome, uint64_t launches = 1) {
    counts_[static_cast<size_t>(outcome)].fetch_add(launches, std::memory_order_relaxed);
  }
  void count(const PlanOutcomeCounts& launches);
  // Prints "3711 launches changed, 383 skipped: ...", with no allocation.
  void report_counts() const noexcept;

 private:
  // With its id, since a primary context keeps its handle when it is destroyed and made again.
  using Context = std::pair<CUcontext, unsigned long long>;
  static Context identified(CUcontext context);

  const Binding& binding_of(CUfunction function, CUcontext context);
  Binding bind(CUfunction function);
  // Null if the driver refuses it.
  CUfunction load(const formats::Rule& rule, CUfunction original, const KernelModule& loaded);

  const std::vector<formats::Rule> plan_rules_;
  std::multimap<std::string, const formats::Rule*> rules_;  // those that are enabled
  bool needs_memory_ = false;
  Modules& modules_;
  MemoryMap& memory_;
  std::mutex mutex_;
  std::set<Binding> bindings_;  // never erased, because threads cache pointers to them
  std::map<std::pair<CUfunction, Context>, const Binding*> bound_;
  // Code is never unloaded, since a graph may hold it. The key has the addresses of its variables.
  std::deque<std::unique_ptr<NewCode>> codes_;
  std::map<std::tuple<const formats::Rule*, Context, std::vector<uint64_t>>, CUfunction> loaded_;
  std::array<std::atomic<uint64_t>, PlanOutcomeCounts().size()> counts_{};
};

}  // namespace warpwise::inject
