#pragma once

#include <set>

#include "formats/plan.h"
#include "tuner/search/launch_schedule.h"
#include "tuner/search/strategy.h"

namespace warpwise::tuner {

// Runs the trials of one target, over several of its launches and, after a fault, several runs.
class TargetSearch {
 public:
  // What the trials on one launch have to work with.
  struct Attempt {
    const OfferedLaunch& launch;
    Runner& runner;
    Clock::time_point deadline;
    std::chrono::nanoseconds drain_time;
    std::function<void()> before_trial;
    uint64_t original_ns = 0;
  };

  explicit TargetSearch(Target target) : schedule(target.launches), target_(std::move(target)) {}

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] bool is_open() const { return is_open_; }
  [[nodiscard]] bool is_prepared() const { return kernel_.has_value(); }

  void prepare(Description kernel, const KernelFacts& facts, StrategyChoice choice);
  void close(const std::string& why);
  // Only while it is open and prepared. Throws ProcessLost.
  void try_launch(Attempt attempt);

  // Not yet confirmed in whole runs.
  [[nodiscard]] std::vector<formats::Rule> rules() const;
  [[nodiscard]] const std::optional<formats::Search>& log() const { return log_; }
  [[nodiscard]] size_t shapes_tried() const { return log_ ? log_->trials.size() - 1 : 0; }
  [[nodiscard]] size_t variants_run() const;  // that were recompiled
  [[nodiscard]] bool was_tried() const { return shapes_tried() + variants_run() > 0; }
  // The paths of the program that launched it, and of its libraries.
  [[nodiscard]] std::vector<std::string> binaries() const;
  // Why there is no rule, or what else the kernel's author should know. It may be empty if there is a rule.
  [[nodiscard]] std::string remark() const;
  [[nodiscard]] bool has_finding() const { return has_finding_; }
  // Whether it is the user's own kernel, and could be proved if it had PTX.
  [[nodiscard]] bool wants_ptx() const {
    return kernel_ && !kernel_->why_no_ptx().empty() && target_.costliest.library.empty();
  }

  LaunchSchedule schedule;

 private:
  bool begin(Attempt& attempt);
  [[nodiscard]] MemoryUse memory_use(const OfferedLaunch& launch) const;
  void pass_over(const std::string& why);
  bool is_silent(const Attempt& attempt);
  // Returns whether the trial has a time that counts. Throws ProcessLost.
  bool accept(const Answer& answer);
  void search(Strategy& strategy, const Attempt& attempt);
  void search_code(Strategy& strategy, const Attempt& attempt);
  void check_finalists(Strategy& strategy, const Attempt& attempt);
  // These two throw ProcessLost after a fault or a hang.
  std::optional<uint64_t> measure(Strategy& strategy, const Variant& variant, const Attempt& attempt);
  void note_failure(Strategy& strategy, const Variant& variant, const Answer& answer, const Attempt& attempt);
  void note_code_failure(Strategy& strategy, const Variant& variant, const Answer& answer);
  [[nodiscard]] std::string code_remark() const;
  void abandon_all(const std::string& why);
  [[nodiscard]] bool has_strategy_left() const;

  Target target_;
  std::optional<Description> kernel_;
  std::shared_ptr<const Recompilable> code_;  // null if it has no PTX that translates
  std::shared_ptr<const Code> print_probe_;
  std::vector<Strategy> strategies_;
  std::set<Variant> hung_;
  std::optional<formats::Search> log_;
  uint64_t searched_ns_ = 0;  // what the original took at the launch that was searched

  bool is_open_ = true;
  bool has_finding_ = false;
  bool has_ordered_atomics_ = false;
  bool may_wait_ = true;
  bool is_remark_provisional_ = false;  // it says why no launch so far could be tried
  std::string remark_;
  std::string why_not_proved_;
  std::string why_not_recompiled_;
  uint32_t code_losses_ = 0;  // of processes
  uint32_t code_mismatches_ = 0;
};

}  // namespace warpwise::tuner
