#pragma once

#include "tuner/proof/prover.h"
#include "tuner/search/code_search.h"
#include "tuner/search/targets.h"

namespace warpwise::tuner {

// One kind of change to a target's launches, and what its trials have shown so far.
struct Strategy {
  enum class Kind : uint8_t { kProvedBlock, kRecompiled, kBlock, kGrid, kCarveOut };

  Kind kind;
  occupancy::FreeAxes free_axes;
  std::shared_ptr<CodeSearch> code_search;  // of a recompiled one
  bool is_searched = false;
  bool is_abandoned = false;
  bool is_unchecked = false;  // The kernel's result varies, so its trials were only timed.
  Variant original;           // of the launch that was searched, which the finalists' grids are for
  Timings finalists;          // with the original; summed over the launches that were checked
  std::vector<Dim3> grids;    // of those launches

  [[nodiscard]] bool is_proved() const { return kind == Kind::kProvedBlock; }
  [[nodiscard]] Space space(const Variant& launch, const Target& target, const Description& kernel) const;
  // A finalist, with the grid for another of the target's launches. Empty if it does not fit that.
  [[nodiscard]] std::optional<Variant> fitted(Variant finalist, const Variant& launch) const;
};

// What is known of a kernel from its PTX.
struct KernelFacts {
  Verdict verdict;
  std::shared_ptr<const Recompilable> recompilable;
  std::string why_not_recompilable;  // may be empty too, where the verdict says why there is no PTX
  bool has_tried_pinning = false;
};

struct StrategyChoice {
  std::vector<Strategy> strategies;  // which can be none
  std::string remark;                // why no proved one is among them
  bool is_finding = false;           // the remark is about a likely bug in the program
  std::string why_not_recompiled;
  std::shared_ptr<const Code>
      print_probe;  // of a kernel that may print. A launch is tried only if it does not
};
// With no compiler, nothing is recompiled.
StrategyChoice choose_strategies(const Target& target, const Description& kernel, const KernelFacts& facts,
                                 bool tries_unproved, const recompile::Compiler& compiler);

}  // namespace warpwise::tuner
