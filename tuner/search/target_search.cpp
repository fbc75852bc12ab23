#include "tuner/search/target_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tuner/search/rules.h"
#include "tuner/search/trial_log.h"

#include "text/median.h"

namespace warpwise::tuner {
namespace {

using namespace std::chrono_literals;

// Past this a search only improves on its best.
constexpr auto kExploringTime = 100ms;
// A short kernel is repeated until it has run for about this long.
constexpr uint64_t kTimingNs = 300'000;
constexpr uint64_t kMaxRepeats = 7;
constexpr uint64_t kLongKernelNs = 20'000'000;
// A block of one thread can be over a hundred times slower without having hung.
constexpr uint64_t kHangFactor = 200;
constexpr auto kLeastTimeout = 5s;

constexpr const char* kNotRepeatable = "its result differs from one run to the next on the same input";

Answer run_variant(const Variant& variant, const TargetSearch::Attempt& attempt) {
  const uint64_t repeats =
      std::clamp<uint64_t>(kTimingNs / std::max<uint64_t>(attempt.original_ns, 1), 1, kMaxRepeats);
  attempt.before_trial();
  Answer answer = attempt.runner.run(
      variant, repeats,
      kLeastTimeout + std::chrono::nanoseconds(kHangFactor * repeats * attempt.original_ns));
  if (answer.status() == Answer::DONE && answer.durations_ns().empty()) answer.set_status(Answer::REFUSED);
  return answer;
}

}  // namespace

void TargetSearch::prepare(Description kernel, const KernelFacts& facts, StrategyChoice choice) {
  code_ = facts.recompilable;
  has_ordered_atomics_ = facts.verdict.has_ordered_atomics;
  may_wait_ = facts.verdict.may_wait;
  print_probe_ = std::move(choice.print_probe);
  why_not_recompiled_ = std::move(choice.why_not_recompiled);
  kernel.clear_ptx();
  kernel_ = std::move(kernel);
  strategies_ = std::move(choice.strategies);
  remark_ = why_not_proved_ = std::move(choice.remark);
  has_finding_ = choice.is_finding;
  is_open_ = has_strategy_left();
}

void TargetSearch::close(const std::string& why) {
  is_open_ = false;
  if (schedule.checks() == 0 && !why.empty()) remark_ = why;
}

bool TargetSearch::has_strategy_left() const {
  return !std::ranges::all_of(strategies_, &Strategy::is_abandoned);
}

void TargetSearch::abandon_all(const std::string& why) {
  for (Strategy& strategy : strategies_) strategy.is_abandoned = true;
  is_open_ = false;
  remark_ = why;
}

MemoryUse TargetSearch::memory_use(const OfferedLaunch& launch) const {
  if (!code_) return {.may_poll_anywhere = may_wait_};
  const recompile::Accesses& accesses = code_->accesses;
  MemoryUse use{
      pure_outputs(code_->code, accesses, launch), !accesses.writes_unknown, {}, accesses.polls_unknown};
  for (const auto& [place, of_pointer] : accesses.addresses) {
    if (of_pointer.may_be_polled)
      use.polled_pointers.push_back(value_at(launch.arguments, place).value_or(0));
  }
  return use;
}

// This launch cannot be tried, but a later one may.
void TargetSearch::pass_over(const std::string& why) {
  if (schedule.checks() == 0 && !std::exchange(is_remark_provisional_, true)) remark_ = why;
  schedule.note_unusable();
  is_open_ = !schedule.is_finished();
}

// What a launch prints cannot be taken back, so the original is repeated only where the probe reaches no
// printf.
bool TargetSearch::is_silent(const Attempt& attempt) {
  if (!print_probe_) return true;
  Variant probe = attempt.launch.original;
  probe.code = print_probe_;
  const Answer answer = run_variant(probe, attempt);
  if (answer.status() == Answer::DONE || answer.status() == Answer::DIFFERS) return true;
  if (answer.status() == Answer::WOULD_PRINT) {
    pass_over("its launches print, which a trial would repeat");
    return false;
  }
  abandon_all("it may print, and the test of that failed (" + answer.why() + ")");
  if (loses_process(answer)) throw ProcessLost{remark_};
  return false;
}

// Where the order of atomics explains another result, recompiled code is still timed, and nothing else is.
bool TargetSearch::accept(const Answer& answer) {
  if (answer.status() == Answer::NOT_THIS_KERNEL) abandon_all(answer.why());
  if (answer.status() == Answer::HOST_MEMORY_CHANGED) {
    abandon_all(answer.why());
    throw ProcessLost{answer.why()};
  }
  if (answer.status() != Answer::DIFFERS || !has_ordered_atomics_) return answer.status() == Answer::DONE;
  const auto recompiled = std::ranges::find(strategies_, Strategy::Kind::kRecompiled, &Strategy::kind);
  if (recompiled == strategies_.end() || recompiled->is_abandoned) return false;
  for (Strategy& strategy : strategies_) strategy.is_abandoned = &strategy != &*recompiled;
  recompiled->is_unchecked = true;
  recompiled->code_search->ignore_order_of_atomics();
  return true;
}

// Saves the launch's state and times the original. Returns whether trials can follow.
bool TargetSearch::begin(Attempt& attempt) {
  const Answer begun =
      attempt.runner.begin(attempt.drain_time, memory_use(attempt.launch), 4 * attempt.drain_time + 1min);
  if (begun.status() == Answer::NOT_THIS_LAUNCH) {
    pass_over(begun.why());
    return false;
  }
  if (begun.status() != Answer::DONE)
    close(begun.why().empty() ? "saving its state did not end" : begun.why());
  if (loses_process(begun)) throw ProcessLost{remark_};
  if (!is_open_) return false;

  attempt.original_ns = target_.total_ns / std::max<uint64_t>(target_.launches, 1);
  if (!is_silent(attempt)) return false;
  const Answer timed = run_variant(attempt.launch.original, attempt);
  if (accept(timed)) {
    attempt.original_ns = median_of(timed.durations_ns(), Middle::kUpper);
    return true;
  }
  if (is_open_)
    abandon_all(timed.status() == Answer::DIFFERS ? kNotRepeatable : "it could not be run a second time");
  if (loses_process(timed)) throw ProcessLost{remark_};
  return false;
}

void TargetSearch::try_launch(Attempt attempt) {
  if (!begin(attempt)) return;
  // An early launch can have next to nothing to do, and then says little about the rest.
  if (!log_ || (attempt.original_ns > 2 * searched_ns_ && Clock::now() < attempt.deadline)) {
    for (Strategy& strategy : strategies_) {
      strategy.is_searched = false;
      if (strategy.code_search) strategy.code_search->forget_times();
    }
    log_ = start_log(attempt.launch);
    log_trial(*log_, {attempt.launch.original, attempt.original_ns}, attempt.launch, *kernel_);
    searched_ns_ = attempt.original_ns;
    schedule.forget_checks();
  }
  if (std::exchange(is_remark_provisional_, false)) remark_ = why_not_proved_;
  for (Strategy& strategy : strategies_) {
    if (!strategy.is_searched && !strategy.is_abandoned) {
      strategy.finalists.clear();
      strategy.code_search ? search_code(strategy, attempt) : search(strategy, attempt);
      if (!strategy.finalists.empty()) strategy.finalists[attempt.launch.original] = 0;
      strategy.is_searched = true;
      strategy.original = attempt.launch.original;
      strategy.grids.clear();
    }
    check_finalists(strategy, attempt);
  }
  schedule.note_checked();
  is_open_ = !schedule.is_finished() && has_strategy_left();
}

void TargetSearch::search(Strategy& strategy, const Attempt& attempt) {
  const Variant& original = attempt.launch.original;
  Timings timings = {{original, attempt.original_ns}};
  const Clock::time_point start = Clock::now();
  const auto measure_and_log = [&](const Variant& variant) {
    const auto duration_ns = measure(strategy, variant, attempt);
    if (duration_ns) log_trial(*log_, {variant, duration_ns}, attempt.launch, *kernel_);
    return duration_ns;
  };
  local_search(strategy.space(original, target_, *kernel_), timings, measure_and_log, [&] {
    if (strategy.is_abandoned || Clock::now() >= attempt.deadline) return Effort::kStop;
    return Clock::now() - start < kExploringTime ? Effort::kExplore : Effort::kClimb;
  });
  for (const Variant& finalist : finalists_of(timings, original)) strategy.finalists[finalist] = 0;
}

void TargetSearch::search_code(Strategy& strategy, const Attempt& attempt) {
  CodeSearch::Trials trials{attempt.launch, attempt.original_ns, nullptr, attempt.deadline,
                            attempt.before_trial};
  trials.measure = [&](const Variant& variant) {
    const auto duration_ns = measure(strategy, variant, attempt);
    if (strategy.is_abandoned) trials.deadline = {};
    return duration_ns;
  };
  for (const Variant& finalist : strategy.code_search->search(trials)) strategy.finalists[finalist] = 0;
}

// The best of many single timings is partly luck, so the finalists are timed again, alternating with the
// original.
void TargetSearch::check_finalists(Strategy& strategy, const Attempt& attempt) {
  const Variant& original = attempt.launch.original;
  std::map<Variant, std::vector<uint64_t>> timings;
  for (size_t round = 0; round < (attempt.original_ns < kLongKernelNs ? 3 : 1) && !strategy.is_abandoned;
       ++round) {
    std::erase_if(strategy.finalists, [&](const auto& finalist) {
      const auto variant = strategy.is_abandoned ? std::nullopt : strategy.fitted(finalist.first, original);
      const auto duration_ns = variant ? measure(strategy, *variant, attempt) : std::nullopt;
      if (duration_ns) timings[finalist.first].push_back(*duration_ns);
      return !duration_ns;
    });
  }
  if (strategy.is_abandoned) return;
  for (auto& [finalist, sum_ns] : strategy.finalists) sum_ns += median_of(timings[finalist], Middle::kUpper);
  if (original.block == strategy.original.block && std::ranges::count(strategy.grids, original.grid) == 0)
    strategy.grids.push_back(original.grid);
}

std::optional<uint64_t> TargetSearch::measure(Strategy& strategy, const Variant& variant,
                                              const Attempt& attempt) {
  if (hung_.contains(variant) || strategy.is_abandoned) return std::nullopt;
  const Answer answer = run_variant(variant, attempt);
  // An unproved shape that gives another result says nothing about the order of atomics.
  const bool is_own_work = variant.code || variant == attempt.launch.original;
  if ((is_own_work || answer.status() != Answer::DIFFERS) && accept(answer) && !strategy.is_abandoned)
    return median_of(answer.durations_ns(), Middle::kUpper);
  if (strategy.is_abandoned) return std::nullopt;
  // Under a plan, the original would run.
  if (answer.status() == Answer::CONDITION_FAILS) return attempt.original_ns;
  if (variant.code) {
    note_code_failure(strategy, variant, answer);
  } else if (answer.status() == Answer::REFUSED) {
    log_trial(*log_, {.variant = variant, .failure = "refused"}, attempt.launch, *kernel_);
  } else {
    note_failure(strategy, variant, answer, attempt);
  }
  return std::nullopt;
}

void TargetSearch::note_failure(Strategy& strategy, const Variant& variant, const Answer& answer,
                                const Attempt& attempt) {
  const bool has_hung = answer.status() == Answer::HUNG;
  const bool differs = answer.status() == Answer::DIFFERS;
  log_trial(*log_,
            {.variant = variant,
             .failure = differs    ? "differs"
                        : has_hung ? "hung"
                                   : "faulted"},
            attempt.launch, *kernel_);
  if (differs && variant == attempt.launch.original) return abandon_all(kNotRepeatable);
  // A kernel that can tell one shape from another cannot be trusted with a third.
  strategy.is_abandoned = !strategy.is_proved() || !has_hung || hung_.size() >= 2;
  if (has_hung) hung_.insert(variant);

  const std::string what =
      fmt::format("as <<<{}, {}>>> it {}", to_string(variant.grid), to_string(variant.block),
                  differs    ? "gives another result"
                  : has_hung ? "hung"
                             : "faulted (" + answer.why() + ")");
  if (strategy.is_proved() && !has_hung) {
    has_finding_ = true;
    abandon_all(what + ", though its code cannot tell the shapes apart. It most likely has a data race");
  } else if (!has_finding_) {
    remark_ = what;
  }
  is_open_ = has_strategy_left();
  if (!differs) throw ProcessLost{what};
}

void TargetSearch::note_code_failure(Strategy& strategy, const Variant& variant, const Answer& answer) {
  constexpr uint32_t kMaxLosses = 2;
  if (answer.status() == Answer::REFUSED) {
    why_not_recompiled_ =
        "the driver refused some of the new code" + (answer.why().empty() ? "" : " (" + answer.why() + ")");
  } else if (answer.status() != Answer::DIFFERS) {
    why_not_recompiled_ =
        "recompiled, it " + (answer.status() == Answer::HUNG ? "hung" : "faulted (" + answer.why() + ")");
    hung_.insert(variant);
    strategy.is_abandoned = ++code_losses_ == kMaxLosses;
    is_open_ = has_strategy_left();
    throw ProcessLost{why_not_recompiled_};
  } else if (variant.code->may_round_differently) {
    ++code_mismatches_;
  } else {
    // Its result depends on something that its code does not say, so no variant can be trusted on other data.
    has_finding_ = true;
    abandon_all(
        "recompiled, it gives another result. It most likely has a data race or atomics whose order matters, "
        "or reads memory that it has not written or that is out of bounds");
  }
}

size_t TargetSearch::variants_run() const {
  size_t count = 0;
  for (const Strategy& strategy : strategies_)
    count += strategy.code_search ? strategy.code_search->variants_run() : 0;
  return count;
}

std::vector<std::string> TargetSearch::binaries() const {
  if (!kernel_) return {};
  return {kernel_->libraries().begin(), kernel_->libraries().end()};
}

std::string TargetSearch::code_remark() const {
  const auto strategy = std::ranges::find(strategies_, Strategy::Kind::kRecompiled, &Strategy::kind);
  if (strategy == strategies_.end())
    return why_not_recompiled_.empty() ? "" : "It is not recompiled: " + why_not_recompiled_;
  const std::string& error = strategy->code_search->compile_error();
  if (variants_run() == 0) return error.empty() ? "" : "Its translation did not compile: " + error;
  std::string text = variants_run() == 1
                         ? "Its one recompiled variant is not clearly faster"
                         : fmt::format("None of {} recompiled variants is clearly faster", variants_run());
  if (code_mismatches_ > 0)
    text += fmt::format("; {} gave another result, most likely as ptxas fused other multiplies and adds",
                        code_mismatches_);
  return why_not_recompiled_.empty() ? text : text + "; " + why_not_recompiled_;
}

std::vector<formats::Rule> TargetSearch::rules() const {
  return kernel_ ? rules_from(strategies_, target_, kernel_->code()) : std::vector<formats::Rule>();
}

std::string TargetSearch::remark() const {
  if (has_finding_ || !rules().empty()) return remark_;
  std::string text = remark_;
  if (schedule.checks() == 0 && is_open_ && !is_remark_provisional_) {
    text = "the search did not meet a launch of it that could be tried, as in a nested graph";
  } else if (text.empty()) {
    text = shapes_tried() == 0 ? "no other shape was tried"
                               : fmt::format("none of {} shapes is clearly faster", shapes_tried());
  }
  const std::string of_code = code_remark();
  return of_code.empty() ? text : text + ". " + of_code;
}

}  // namespace warpwise::tuner
