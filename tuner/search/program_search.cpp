#include "tuner/search/program_search.h"

#include <algorithm>

#include "text/input_error.h"

namespace warpwise::tuner {
namespace {

using namespace std::chrono_literals;

Verdict prove(const std::string& kernel, const Description& description) {
  try {
    ptx::Module module;
    for (const std::string& unit : description.ptx()) module.add(unit);
    if (const ptx::Function* function = module.kernel(kernel)) return Prover(module).verdict(*function);
    return {.reason = "its module's PTX does not have it exactly once"};
  } catch (const InputError& error) {
    return {.reason = error.what()};
  }
}

}  // namespace

ProgramSearch::ProgramSearch(const Profile& survey, Settings settings, OnTrial on_trial)
    : settings_(settings),
      on_trial_(std::move(on_trial)),
      // The program may have queued all its work before the launch that is on offer. With several streams
      // that work may be waiting for this launch, and is then stalled for as long as this.
      drain_time_(2 * std::chrono::nanoseconds(survey.gpu_ns) + (survey.has_many_streams ? 250ms : 3000ms)) {
  for (Target& target : choose_targets(survey)) {
    target.has_other_streams = survey.has_many_streams;
    targets_.emplace_back(std::move(target));
  }
}

void ProgramSearch::begin_run() {
  for (TargetSearch& search : targets_) search.schedule.begin_run();
}

std::vector<std::string> ProgramSearch::wanted() const {
  std::vector<std::string> kernels;
  for (const TargetSearch& search : targets_) {
    if (search.is_open()) kernels.push_back(search.target().costliest.kernel);
  }
  return kernels;
}

Verdict ProgramSearch::verdict_on(const std::string& kernel, const Description& description) {
  if (!description.why_no_ptx().empty()) return {.reason = description.why_no_ptx()};
  const auto [entry, is_new] = verdicts_.try_emplace({kernel, description.code()});
  if (is_new) entry->second = prove(kernel, description);
  return entry->second;
}

void ProgramSearch::prepare(TargetSearch& search, Runner& runner) {
  const Answer answer = runner.describe(1min);
  if (answer.status() != Answer::DONE) {
    search.close(answer.why());
    if (loses_process(answer)) throw ProcessLost{answer.why()};
    return;
  }
  const Description& kernel = answer.description();
  const Verdict verdict = verdict_on(search.target().costliest.kernel, kernel);
  search.prepare(kernel, choose_strategies(search.target(), kernel, verdict, settings_.tries_unproved));
}

// What is left of the budget is shared by GPU time among the targets that have not been searched.
std::chrono::nanoseconds ProgramSearch::allowance_for(const TargetSearch& search) const {
  uint64_t waiting_ns = 0;
  for (const TargetSearch& other : targets_) {
    if (&other == &search || (other.is_open() && !other.log())) waiting_ns += other.target().total_ns;
  }
  const double share = static_cast<double>(search.target().total_ns) / static_cast<double>(waiting_ns);
  return std::chrono::duration_cast<std::chrono::nanoseconds>((settings_.budget - spent_) * share);
}

void ProgramSearch::try_launch(TargetSearch& search, const OfferedLaunch& launch, Runner& runner,
                               Clock::time_point start) {
  if (!launch.why_not.empty()) search.close(launch.why_not);
  if (search.is_open() && !search.is_prepared()) prepare(search, runner);
  if (search.is_open() && spent_ >= settings_.budget) search.close("the budget was spent before its turn");
  if (!search.is_open()) return;
  search.try_launch({launch, runner, Clock::now() + allowance_for(search), drain_time_,
                     [&] { on_trial_(search, spent_ + (Clock::now() - start)); }});
}

uint64_t ProgramSearch::consider(const OfferedLaunch& launch, Runner& runner) {
  const auto search = std::ranges::find_if(targets_, [&](const TargetSearch& one) {
    const Target& target = one.target();
    const bool has_same_shared = launch.dynamic_shared_bytes == target.costliest.dynamic_shared_bytes;
    return target.covers(launch.kernel, launch.gpu, launch.original.grid, launch.original.block) &&
           (has_same_shared || !settings_.tries_unproved);
  });
  if (search == targets_.end() || !search->is_open()) return UINT64_MAX;

  search->schedule.count(launch.launches);
  if (search->schedule.launches_until_due() == 0) {
    const Clock::time_point start = Clock::now();
    try {
      try_launch(*search, launch, runner, start);
    } catch (const ProcessLost&) {
      spent_ += Clock::now() - start;
      throw;
    }
    spent_ += Clock::now() - start;
  }
  if (!search->is_open()) return UINT64_MAX;
  // The library counts each grid on its own.
  return (std::max<uint64_t>(search->schedule.launches_until_due(), 1) - 1) / search->target().grids.size();
}

}  // namespace warpwise::tuner
