#include "tuner/search/program_search.h"

#include <algorithm>

#include "binary/elf_file.h"
#include "text/checksum.h"
#include "text/input_error.h"
#include "tuner/recompile/pinning.h"

namespace warpwise::tuner {
namespace {

using namespace std::chrono_literals;

KernelFacts examine(const std::string& kernel, const Description& description) {
  if (!description.why_no_ptx().empty()) return {{.reason = description.why_no_ptx()}};
  KernelFacts facts;
  try {
    const auto module = std::make_shared<ptx::Module>();
    for (const std::string& unit : description.ptx()) module->add(unit);
    const ptx::Function* function = module->kernel(kernel);
    if (function == nullptr) return {{.reason = "its module's PTX does not have it exactly once"}};
    facts.verdict = Prover(*module).verdict(*function);
    facts.recompilable = std::make_shared<const Recompilable>(module, *function);
  } catch (const recompile::Untranslatable& error) {
    facts.why_not_recompilable = error.what();
  } catch (const InputError& error) {
    return {{.reason = error.what()}};
  }
  return facts;
}

// Throws ProcessLost.
recompile::Compiler assembler_of_driver(Runner& runner, Runner::Duration drain_time) {
  return [&runner, drain_time](std::span<const std::string> texts, const std::function<void()>& meanwhile) {
    std::vector<recompile::Compiled> cubins;
    for (const std::string& ptx : texts) {
      meanwhile();
      const Answer answer = runner.assemble(ptx, drain_time, 2 * drain_time + 2min);
      if (loses_process(answer)) throw ProcessLost{answer.why()};
      cubins.push_back({answer.cubin(), answer.why()});
    }
    return cubins;
  };
}

// Puts PTX that rounds as the original's machine code in place of the kernel's own, if that can be found.
void pin_roundings(KernelFacts& facts, const Description& kernel, const recompile::Compiler& assembler,
                   const std::function<void()>& meanwhile) {
  if (!facts.recompilable || !facts.recompilable->code.may_round_differently() ||
      std::exchange(facts.has_tried_pinning, true))
    return;
  const Recompilable& original = *facts.recompilable;
  const ptx::Function& function = *original.code.kernel().body.function;
  std::string machine_code = kernel.machine_code();
  if (kernel.is_compiled_by_driver() && !machine_code.empty()) {
    const std::string cubin = assembler(std::array{std::string()}, meanwhile).front().bytes;
    machine_code = binary::is_elf(cubin) ? binary::machine_code_of(cubin, function.name) : "";
  }
  const std::optional<std::string> pinned = pinned_ptx(original.code, machine_code, assembler, meanwhile);
  if (!pinned) return;
  const auto module = std::make_shared<ptx::Module>();
  for (const ptx::Unit& unit : original.module->units())
    module->add(&unit == function.unit ? *pinned : unit.text);
  facts.recompilable = std::make_shared<const Recompilable>(module, *module->kernel(function.name));
}

}  // namespace

ProgramSearch::ProgramSearch(const Profile& survey, Settings settings, OnTrial on_trial)
    : settings_(std::move(settings)),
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

void ProgramSearch::close(const std::string& why) {
  for (TargetSearch& search : targets_) {
    if (search.is_open()) search.close(why);
  }
}

std::vector<std::string> ProgramSearch::wanted() const {
  std::vector<std::string> kernels;
  for (const TargetSearch& search : targets_) {
    if (search.is_open()) kernels.push_back(search.target().costliest.kernel);
  }
  return kernels;
}

std::vector<formats::Rule> ProgramSearch::rules_of(const TargetSearch& search) const {
  std::vector<formats::Rule> rules = search.rules();
  const auto doubts_it = [&](const TargetSearch& other) {
    return other.has_finding() && other.target().costliest.kernel == search.target().costliest.kernel;
  };
  if (std::ranges::any_of(targets_, doubts_it))
    std::erase_if(rules, [](const formats::Rule& rule) { return rule.variant.code != nullptr; });
  return rules;
}

KernelFacts& ProgramSearch::facts_of(const std::string& kernel, const Description& description) {
  // The hash is a whole image's where that has no PTX, whether or not the PTX was seen elsewhere.
  const auto [entry, is_new] = facts_.try_emplace(
      {kernel, description.code() + description.why_no_ptx() + hash_text(description.machine_code())});
  if (is_new) entry->second = examine(kernel, description);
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
  KernelFacts& facts = facts_of(search.target().costliest.kernel, kernel);
  recompile::Compiler compiler;
  if (settings_.find_compiler && kernel.why_no_ptx().empty()) {
    const std::string target =
        facts.recompilable ? facts.recompilable->code.kernel().body.function->unit->target : "";
    compiler = settings_.find_compiler(kernel, target.substr(target.find_last_of("0123456789") + 1));
  }
  if (compiler) {
    pin_roundings(facts, kernel,
                  kernel.is_compiled_by_driver() ? assembler_of_driver(runner, drain_time_) : compiler,
                  [&] { on_trial_(search, spent_); });
  }
  search.prepare(kernel, facts,
                 choose_strategies(search.target(), kernel, facts, settings_.tries_unproved, compiler));
}

// What is left of the budget is shared among the targets that have not been searched, by what each may gain.
std::chrono::nanoseconds ProgramSearch::allowance_for(const TargetSearch& search) const {
  double waiting_ns = 0;
  for (const TargetSearch& other : targets_) {
    if (&other == &search || (other.is_open() && !other.log())) waiting_ns += other.target().promise_ns();
  }
  const double share = search.target().promise_ns() / waiting_ns;
  return std::chrono::duration_cast<std::chrono::nanoseconds>((settings_.budget - spent_) * share);
}

// However small its allowance, a search takes as long as its first compilations.
bool ProgramSearch::would_starve_others(const TargetSearch& search) const {
  const auto searched = std::ranges::count_if(targets_, &TargetSearch::is_prepared);
  const auto better = std::ranges::count_if(targets_, [&](const TargetSearch& other) {
    return other.is_open() && !other.is_prepared() && other.target().costliest.library.empty() &&
           other.target().promise_ns() > search.target().promise_ns();
  });
  return searched > 0 && better > 0 && spent_ / searched * (better + 1) > settings_.budget - spent_;
}

void ProgramSearch::try_launch(TargetSearch& search, const OfferedLaunch& launch, Runner& runner,
                               Clock::time_point start) {
  if (!launch.why_not.empty()) search.close(launch.why_not);
  if (search.is_open() && spent_ >= settings_.budget) search.close("the budget was spent before its turn");
  if (search.is_open() && !search.is_prepared() && would_starve_others(search))
    search.close("the budget is kept for kernels that may gain more");
  if (search.is_open() && !search.is_prepared()) prepare(search, runner);
  if (!search.is_open()) return;
  search.try_launch({launch, runner, Clock::now() + allowance_for(search), drain_time_,
                     [&] { on_trial_(search, spent_ + (Clock::now() - start)); }});
}

uint64_t ProgramSearch::consider(const OfferedLaunch& launch, Runner& runner) {
  const auto search = std::ranges::find_if(targets_, [&](const TargetSearch& one) {
    const Target& target = one.target();
    const bool has_same_shared = launch.dynamic_shared_bytes == target.costliest.dynamic_shared_bytes;
    const auto* shape = target.find(launch.kernel, launch.gpu, launch.original.grid, launch.original.block);
    return shape != nullptr && shape->is_tried &&
           (has_same_shared || !settings_.tries_unproved || target.is_family());
  });
  if (search == targets_.end() || !search->is_open()) return UINT64_MAX;

  search->schedule.count(launch.launches);
  if (search->schedule.launches_until_due() == 0) {
    const Clock::time_point start = Clock::now();
    try {
      try_launch(*search, launch, runner, start);
    } catch (...) {
      spent_ += Clock::now() - start;
      throw;
    }
    spent_ += Clock::now() - start;
  }
  if (!search->is_open()) return UINT64_MAX;
  // The library counts each shape on its own.
  return (std::max<uint64_t>(search->schedule.launches_until_due(), 1) - 1) /
         std::ranges::count(search->target().shapes, true, &Target::Shape::is_tried);
}

}  // namespace warpwise::tuner
