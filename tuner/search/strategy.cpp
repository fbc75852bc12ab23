#include "tuner/search/strategy.h"

namespace warpwise::tuner {
namespace {

// PTX for a GPU before sm_70 keeps that GPU's scheduling on a later one.
bool has_lockstep_warps(const KernelFacts& facts, const Description& kernel) {
  constexpr uint32_t kVolta = 70;
  return facts.recompilable->code.kernel().body.function->unit->target_number < kVolta &&
         kernel.capability() >= kVolta;
}

void add_recompiling(StrategyChoice& choice, const Target& target, const Description& kernel,
                     const KernelFacts& facts, const recompile::Compiler& compiler) {
  if (!facts.recompilable) {
    choice.why_not_recompiled = facts.why_not_recompilable;
  } else if (facts.verdict.is_irreversible) {
    choice.why_not_recompiled = "it may change what a trial cannot restore";
  } else if (facts.recompilable->accesses.polls && target.has_other_streams) {
    choice.why_not_recompiled = "it may wait for a kernel of another stream";
  } else if (has_lockstep_warps(facts, kernel) && !facts.verdict.works_alone) {
    choice.why_not_recompiled =
        "it is built for a GPU before sm_70, so its threads may rely on running in lockstep, which new code "
        "does not";
  } else {
    if (facts.verdict.may_print) {
      const auto threads = std::max<uint64_t>(target.any_block_up_to, target.costliest.block.volume());
      choice.print_probe = print_probe(*facts.recompilable, static_cast<uint32_t>(threads), compiler);
      choice.why_not_recompiled =
          choice.print_probe ? "" : "it may print, and its translation did not compile";
      if (!choice.print_probe) return;
    }
    CodeSearch::Facts known{
        kernel,
        target.surveyed,
        target.has_one_grid(),
        facts.verdict.works_alone,
        facts.verdict.works_alone_but_for_those && !facts.recompilable->accesses.may_await_blocks,
        target.any_block_up_to};
    known.kernel.clear_ptx();
    choice.strategies.push_back(
        {.kind = Strategy::Kind::kRecompiled,
         .code_search = std::make_shared<CodeSearch>(facts.recompilable, std::move(known), compiler)});
  }
}

}  // namespace

Space Strategy::space(const Variant& launch, const Target& target, const Description& kernel) const {
  return kind == Kind::kGrid ? grid_space(launch, kernel)
                             : block_space(launch, target.common_grid, free_axes, kernel);
}

std::optional<Variant> Strategy::fitted(Variant finalist, const Variant& launch) const {
  if (!is_proved() && !finalist.code)
    return kind == Kind::kRecompiled ? launch : finalist;  // the others' targets have one grid
  const auto grid = finalist.code ? finalist.code->made_for.new_grid(launch.grid, launch.block)
                                  : occupancy::regrid(free_axes, launch.grid, launch.block, finalist.block);
  if (!grid) return std::nullopt;
  finalist.grid = *grid;
  if (finalist.code) finalist.block = finalist.code->made_for.new_block(launch.block);
  return finalist;
}

StrategyChoice choose_strategies(const Target& target, const Description& kernel, const KernelFacts& facts,
                                 bool tries_unproved, const recompile::Compiler& compiler) {
  const Verdict& verdict = facts.verdict;
  using Kind = Strategy::Kind;
  const Observed& launch = target.costliest;
  if (const std::string repetition = verdict.repetition_in(launch.grid, launch.block); !repetition.empty())
    return {.remark = repetition, .is_finding = true};

  StrategyChoice choice;
  const bool is_proved = verdict.free_axes.any() &&
                         occupancy::regrid(verdict.free_axes, launch.grid, launch.block, launch.block);
  if (target.is_family()) {
    choice.remark = "no one new block fits so many shapes";
  } else if (is_proved) {
    choice.strategies.push_back({Kind::kProvedBlock, verdict.free_axes});
  } else if (verdict.free_axes.any()) {
    choice.remark = "not proved for so large a launch: " + verdict.reason;
  } else if (!launch.library.empty() && !kernel.why_no_ptx().empty()) {
    choice.remark = "it is a kernel of " + launch.library + ", with no PTX for this GPU";
  } else {
    choice.remark = "not proved: " + verdict.reason;
  }
  if (compiler) add_recompiling(choice, target, kernel, facts, compiler);

  if (!tries_unproved || !launch.library.empty() || !target.has_one_grid()) return choice;
  if (verdict.is_irreversible || (verdict.may_print && !choice.print_probe) ||
      (verdict.has_unknown_code && kernel.module_prints())) {
    choice.remark += ". It is not replayed, as it may print or change what cannot be restored";
  } else if (!is_proved && verdict.may_wait && target.has_other_streams) {
    choice.remark += ". It is not replayed, as it may wait for a kernel of another stream";
  } else {
    constexpr occupancy::FreeAxes kUsualPairs{{0, 1, 2}};
    if (!is_proved) choice.strategies.push_back({Kind::kCarveOut});
    if (verdict.may_read_grid_size) choice.strategies.push_back({Kind::kGrid});
    if (!is_proved) choice.strategies.push_back({Kind::kBlock, kUsualPairs});
  }
  return choice;
}

}  // namespace warpwise::tuner
