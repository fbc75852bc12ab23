#include "tuner/search/confirmation.h"

#include <fmt/core.h>

#include <algorithm>

#include "text/median.h"
#include "tuner/search/runner.h"
#include "tuner/search/targets.h"

namespace warpwise::tuner {
namespace {

using formats::Rule;
using Runs = std::vector<WholeRun>;

// On top of the spread of the runs, which three of them understate.
constexpr double kMargin = 1.02;
constexpr size_t kMaxHalvings = 4;

// A launch counts in its old shape and in its new, so that both sides sum the same launches even where the
// program uses the new shape itself.
bool is_covered(const Rule& rule, const Observed& launch, const std::vector<Rule>& plan) {
  if (launch.kernel != rule.kernel || launch.gpu != rule.gpu) return false;
  if (launch.plan_rule) return *launch.plan_rule <= plan.size() && plan[*launch.plan_rule - 1] == rule;
  std::vector<const Rule*> same_kernel;
  for (const Rule& other : plan) {
    if (other.kernel == rule.kernel && other.gpu == rule.gpu) same_kernel.push_back(&other);
  }
  const auto is_chosen_for = [&](Dim3 grid, Dim3 block) {
    const Rule* chosen = formats::choose_rules(same_kernel, grid, block, launch.dynamic_shared_bytes)[0].rule;
    return chosen != nullptr && *chosen == rule;
  };
  if (is_chosen_for(launch.grid, launch.block)) return true;
  if (rule.variant.code || launch.block != rule.variant.block) return false;
  if (rule.is_checked_shape()) return launch.grid == rule.variant.grid;
  const auto old_grid = occupancy::regrid(rule.free_axes, launch.grid, launch.block, rule.block);
  return old_grid && is_chosen_for(*old_grid, rule.block);
}

struct BeforeAndAfter {
  std::vector<uint64_t> before;
  std::vector<uint64_t> after;

  template <typename Figure>
  BeforeAndAfter(const Runs& without, const Runs& with, Figure figure) {
    std::ranges::transform(without, std::back_inserter(before), figure, &WholeRun::profile);
    std::ranges::transform(with, std::back_inserter(after), figure, &WholeRun::profile);
    std::ranges::sort(before);
    std::ranges::sort(after);
  }
  [[nodiscard]] formats::Gain medians() const {
    return {median_of(before, Middle::kUpper), median_of(after, Middle::kUpper)};
  }
  [[nodiscard]] bool is_clear_gain() const {
    return after.front() > 0 && after.back() < before.front() && medians().speedup() >= kMargin;
  }
  [[nodiscard]] bool is_clear_loss() const {
    return after.front() > before.back() && medians().speedup() * kMargin <= 1;
  }
};

template <typename Filter>
BeforeAndAfter time_of_launches(const Runs& without, const Runs& with, Filter counts) {
  return {without, with, [&](const Profile& run) {
            uint64_t total_ns = 0;
            for (const Observed& launch : run.configurations)
              total_ns += counts(launch) ? launch.total_ns : 0;
            return total_ns;
          }};
}

class Confirmer {
 public:
  Confirmer(const std::vector<RuleGroup>& groups, size_t runs, const RunWith& run_with)
      : runs_(runs), run_with_(run_with) {
    for (const RuleGroup& rules : groups) sides_.push_back({rules});
  }

  Confirmation confirm() {
    in_time([&] { run_in_turns(); });
    result_.has_compared_output = ProgramOutput::are_comparable(plain_outputs_);
    for (Side& side : sides_) {
      const size_t count = side.rules.size();
      const bool is_first = &side == &sides_.front();
      if (!plain_fault_.empty())
        drop_all(side, "it cannot be confirmed, because even with no plan " + plain_fault_);
      const bool had_fault = !fault_of(side).empty();
      if (had_fault && is_first && count > 1) {
        if (!in_time([&] { drop_culprit(side); })) drop_all(side, "with the plan " + fault_of(side));
      } else {
        judge(side, false);
      }
      if (is_first && !side.rules.empty() && side.rules.size() < count) measure_again(side, had_fault);
      result_.groups.push_back({side.rules, side.rules.empty() ? std::nullopt : side.gains});
    }
    return std::move(result_);
  }

 private:
  struct Side {
    RuleGroup rules;
    Runs runs;
    std::optional<Confirmation::Gains> gains;
  };

  template <typename Work>
  static bool in_time(Work work) {
    try {
      work();
      return true;
    } catch (const TimeIsUp&) {
      return false;
    }
  }

  static bool is_running(const Side& side) {
    return !side.rules.empty() && (side.runs.empty() || side.runs.back().fault.empty());
  }

  // Forwards and backwards, so that a drift favours none. The last run is plain or has the first group, so
  // the program's files are left as those make them.
  void run_in_turns() {
    if (std::ranges::none_of(sides_, is_running)) return;
    for (size_t round = 0; round < runs_; ++round) {
      for (size_t turn = 0; turn <= sides_.size() && plain_fault_.empty(); ++turn) {
        const size_t place = round % 2 == 1 ? turn : sides_.size() - turn;
        if (place < sides_.size()) {
          if (is_running(sides_[place])) sides_[place].runs.push_back(run_with_(sides_[place].rules));
        } else if (sides_.front().rules.size() > 1 || std::ranges::any_of(sides_, is_running)) {
          plain_fault_ = plain_.emplace_back(run_with_({})).fault;
          plain_outputs_.push_back(std::move(plain_.back().output));
        }
      }
    }
  }

  [[nodiscard]] std::string fault_in(const WholeRun& run) const {
    if (!run.fault.empty() || plain_outputs_.size() < kLeastConfirmingRuns) return run.fault;
    const auto line = run.output.first_difference(plain_outputs_);
    return line ? fmt::format("line {} of the program's output differs, on which its plain runs agree", *line)
                : "";
  }

  [[nodiscard]] std::string fault_of(const Side& side) const {
    for (const WholeRun& run : side.runs) {
      if (std::string fault = fault_in(run); !fault.empty() && !side.rules.empty()) return fault;
    }
    return "";
  }

  template <typename WhyNot>
  void drop_where(Side& side, WhyNot why_not) {
    std::erase_if(side.rules, [&](const Rule& rule) {
      const std::string why = why_not(rule);
      if (!why.empty()) result_.dropped.push_back({rule, why});
      return !why.empty();
    });
  }

  void drop_all(Side& side, const std::string& why) {
    drop_where(side, [&](const Rule& /*rule*/) { return why; });
  }

  void drop_culprit(Side& side) {
    RuleGroup suspects = side.rules;
    for (size_t halving = 0; halving < kMaxHalvings && suspects.size() > 1; ++halving) {
      const auto middle = suspects.begin() + std::ssize(suspects) / 2;
      const RuleGroup half(suspects.begin(), middle);
      suspects = fault_in(run_with_(half)).empty() ? RuleGroup(middle, suspects.end()) : half;
    }
    const std::string why = "with it in the plan " + fault_of(side);
    drop_where(side, [&](const Rule& rule) { return std::ranges::count(suspects, rule) > 0 ? why : ""; });
  }

  // With no time left for this, rules that have been confirmed among others stay.
  void measure_again(Side& side, bool is_unconfirmed) {
    side.runs.clear();
    in_time([&] {
      while (side.runs.size() < runs_ && is_running(side)) side.runs.push_back(run_with_(side.rules));
    });
    if (is_unconfirmed || side.runs.size() >= kLeastConfirmingRuns || !fault_of(side).empty())
      judge(side, !is_unconfirmed);
  }

  void judge(Side& side, bool has_each_gained) {
    side.gains.reset();
    if (const std::string fault = fault_of(side); !fault.empty())
      return drop_all(side, "with the plan " + fault);
    const size_t runs = std::min(plain_.size(), side.runs.size());
    if (runs < kLeastConfirmingRuns)
      return drop_all(side, "it won its trial, but the time limit came before whole runs had confirmed that");

    const BeforeAndAfter gpu(plain_, side.runs, &Profile::gpu_ns);
    const RuleGroup in_force = side.rules;
    const auto time_of = [&](const Rule& rule) {
      return time_of_launches(plain_, side.runs,
                              [&](const Observed& launch) { return is_covered(rule, launch, in_force); });
    };
    drop_where(side, [&](const Rule& rule) -> std::string {
      if (has_each_gained) return "";
      const BeforeAndAfter timings = time_of(rule);
      const formats::Gain gain = timings.medians();
      return timings.is_clear_gain()
                 ? why_not_worth(static_cast<double>(gain.before_ns - gain.after_ns), gpu.medians().before_ns)
                 : fmt::format("it won its trial, but in whole runs its {:.2f}x is no gain beyond the noise",
                               gain.speedup());
    });
    for (Rule& rule : side.rules) rule.gain = time_of(rule).medians();
    if (side.rules.size() < in_force.size()) return;
    if (gpu.is_clear_loss())
      return drop_all(side, "it is faster itself, but with the plan the program's other kernels lose more");
    side.gains = {gpu.medians(), BeforeAndAfter(plain_, side.runs, &Profile::wall_ns).medians(), {}, runs};
    for (const Rule& rule : side.rules) {
      side.gains->of_kernels[rule.kernel] = time_of_launches(plain_, side.runs, [&](const Observed& launch) {
                                              return launch.kernel == rule.kernel;
                                            }).medians();
    }
  }

  size_t runs_;
  const RunWith& run_with_;
  std::vector<Side> sides_;
  Runs plain_;
  std::vector<ProgramOutput> plain_outputs_;
  std::string plain_fault_;
  Confirmation result_;
};

}  // namespace

Confirmation confirm(const std::vector<RuleGroup>& groups, size_t runs, const RunWith& run_with) {
  return Confirmer(groups, runs, run_with).confirm();
}

size_t max_confirming_runs(size_t groups, size_t runs) { return (groups + 2) * runs + kMaxHalvings; }

std::string why_not_worth(double saved_ns, uint64_t gpu_ns) {
  const double share = saved_ns / static_cast<double>(std::max<uint64_t>(gpu_ns, 1));
  if (share >= kLeastSavedShare) return "";
  return fmt::format("its best variant saves only {:.2f}% of the GPU's time, which is not worth a rule",
                     100 * share);
}

}  // namespace warpwise::tuner
