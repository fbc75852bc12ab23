#pragma once

#include <array>
#include <atomic>
#include <set>

#include "inject/reshape/launch.h"
#include "inject/reshape/modules.h"
#include "proto/plan.h"

namespace warpwise::inject::reshape {

// What became of a launch under a plan.
enum class Fate : uint8_t {
  kChanged,
  kNoRule,
  kOtherGpu,
  kOtherCode,
  kOtherShape,
  kNotPlain,
  kRefused,
  kHeld
};
using FateCounts = std::array<uint64_t, static_cast<size_t>(Fate::kHeld) + 1>;

struct Decision {
  Fate fate = Fate::kNoRule;
  NewShape shape;  // if it is to be changed
};

// A plan in force.
class Applier {
 public:
  // The rules for one kernel's code on one GPU, or why there are none.
  struct Binding {
    Fate otherwise = Fate::kNoRule;
    std::vector<const proto::Rule*> rules;

    auto operator<=>(const Binding&) const = default;
  };

  Applier(const proto::Plan& plan, Modules& modules);

  // For a launch that runs in `context` or, if that is null, in its stream's. A kernel that this thread has
  // launched before takes no lock.
  Decision decide(const Launch& launch, CUcontext context = nullptr) noexcept;
  // The driver may give their handles to other kernels.
  void forget_functions();

  void count(Fate fate, uint64_t launches = 1) {
    counts_[static_cast<size_t>(fate)].fetch_add(launches, std::memory_order_relaxed);
  }
  [[nodiscard]] std::string last_line() const;

 private:
  const Binding& binding_of(CUfunction function, CUcontext context);
  Binding bind(CUfunction function);

  std::multimap<std::string, proto::Rule> rules_;
  Modules& modules_;
  std::mutex mutex_;
  std::set<Binding> bindings_;  // never erased, because threads remember them
  std::map<std::pair<CUfunction, CUcontext>, const Binding*> bound_;
  std::array<std::atomic<uint64_t>, FateCounts().size()> counts_{};
};

}  // namespace warpwise::inject::reshape
