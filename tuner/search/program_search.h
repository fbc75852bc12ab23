#pragma once

#include "tuner/search/target_search.h"

namespace warpwise::tuner {

struct Settings {
  std::chrono::nanoseconds budget{};  // for all trials together
  bool tries_unproved = false;
  // Gives a compiler for a kernel's GPU, or none. `suffix` is the "a" of sm_90a. Null to tune shapes alone.
  std::function<recompile::Compiler(const Description& kernel, const std::string& suffix)> find_compiler;
};

// Shares the budget among all of a program's targets. It lives in the warpwise process, so it outlasts a
// trial that ends the program.
class ProgramSearch {
 public:
  // Called before each trial, with the time spent so far, for a progress line.
  using OnTrial = std::function<void(const TargetSearch&, std::chrono::nanoseconds)>;

  ProgramSearch(const Profile& survey, Settings settings, OnTrial on_trial);

  void begin_run();
  // The kernels whose launches are still wanted.
  [[nodiscard]] std::vector<std::string> wanted() const;
  // Returns how many more launches like this one need not be offered. Throws ProcessLost.
  uint64_t consider(const OfferedLaunch& launch, Runner& runner);

  // Ends every search that is still open.
  void close(const std::string& why);

  [[nodiscard]] const std::vector<TargetSearch>& targets() const { return targets_; }
  // None that is recompiled, if there is a finding about any launch of its kernel.
  [[nodiscard]] std::vector<formats::Rule> rules_of(const TargetSearch& search) const;
  [[nodiscard]] std::chrono::nanoseconds spent() const { return spent_; }

 private:
  void try_launch(TargetSearch& search, const OfferedLaunch& launch, Runner& runner, Clock::time_point start);
  void prepare(TargetSearch& search, Runner& runner);
  KernelFacts& facts_of(const std::string& kernel, const Description& description);
  [[nodiscard]] bool would_starve_others(const TargetSearch& search) const;
  [[nodiscard]] std::chrono::nanoseconds allowance_for(const TargetSearch& search) const;

  Settings settings_;
  OnTrial on_trial_;
  std::chrono::nanoseconds drain_time_;
  std::chrono::nanoseconds spent_{};
  std::vector<TargetSearch> targets_;
  std::map<std::pair<std::string, std::string>, KernelFacts> facts_;  // by kernel and code
};

}  // namespace warpwise::tuner
