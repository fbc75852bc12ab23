#pragma once

#include <array>
#include <atomic>
#include <set>

#include "formats/plan.h"
#include "inject/relaunch/launch.h"
#include "inject/relaunch/modules.h"

namespace warpwise::inject {

struct Decision {
  PlanOutcome outcome = PlanOutcome::kNoRule;
  Variant variant;  // if it is to be changed
};

// Decides what a plan does to each launch, and counts the outcomes.
class Applier {
 public:
  // The rules for one kernel's code on one GPU, or why there are none.
  struct Binding {
    PlanOutcome otherwise = PlanOutcome::kNoRule;
    std::vector<const formats::Rule*> rules;

    auto operator<=>(const Binding&) const = default;
  };

  Applier(const formats::Plan& plan, Modules& modules);

  // For a launch that runs in `context` or, if that is null, in its stream's. A kernel that this thread has
  // launched before takes no lock.
  Decision decide(const Launch& launch, CUcontext context = nullptr) noexcept;
  // The driver may give their handles to other kernels.
  void forget_functions();

  void count(PlanOutcome outcome, uint64_t launches = 1) {
    counts_[static_cast<size_t>(outcome)].fetch_add(launches, std::memory_order_relaxed);
  }
  void count(const PlanOutcomeCounts& launches);
  // Prints "3711 launches changed, 383 skipped: ...", with no allocation.
  void report_counts() const noexcept;

 private:
  const Binding& binding_of(CUfunction function, CUcontext context);
  Binding bind(CUfunction function);

  std::multimap<std::string, formats::Rule> rules_;
  Modules& modules_;
  std::mutex mutex_;
  std::set<Binding> bindings_;  // never erased, because threads cache pointers to them
  std::map<std::pair<CUfunction, CUcontext>, const Binding*> bound_;
  std::array<std::atomic<uint64_t>, PlanOutcomeCounts().size()> counts_{};
};

}  // namespace warpwise::inject
