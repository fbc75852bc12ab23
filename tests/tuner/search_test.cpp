#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "tests/support/property.h"
#include "tuner/search/confirmation.h"
#include "tuner/search/local_search.h"
#include "tuner/search/schedule.h"
#include "tuner/search/targets.h"

namespace warpwise::tests {
namespace {

using namespace tuner;

const Description kKernel = [] {
  Description kernel;
  kernel.set_max_threads_per_block(512);
  kernel.set_sms(132);
  return kernel;
}();

TEST(Space, EveryCandidateIsLegalAndHasTheSameThreads) {
  expect_always([] {
    const Variant original{{any(1, 70000), any(1, 300), any(1, 4)}, {any(1, 32), any(1, 8), any(1, 2)}};
    std::array<uint8_t, 3> pairs = {0, 1, 2};
    for (int turns = any<int>(0, 5); turns > 0; --turns) std::ranges::next_permutation(pairs);
    const Space space = block_space(original, original.grid, {{pairs[0], pairs[1], pairs[2]}}, kKernel);
    for (const Variant& one : space.candidates) {
      RC_ASSERT(occupancy::is_legal_grid(one.grid) && occupancy::is_legal_block(one.block) &&
                one.block.volume() <= 512U && one != original);
      for (size_t axis = 0; axis < 3; ++axis) {
        const auto threads = [&](const Variant& of) {
          return uint64_t{of.block.*occupancy::kAxes[axis]} * of.grid.*occupancy::kAxes[pairs[axis]];
        };
        RC_ASSERT(threads(one) == threads(original));
      }
    }
  });
}

TEST(Search, ClimbsToAnyBestShapeWithoutTryingThemAll) {
  expect_always([] {
    const Variant original{{256, 256}, {4, 4}};
    const uint32_t x = any(0, 9);
    const Variant best{{}, {1U << x, 1U << any(0, 9 - x)}};
    const auto cost = [&](const Variant& one) {
      return static_cast<uint64_t>(1000 * std::exp2(one.block == best.block ? 0 : distance(one, best)));
    };
    const Space space = block_space(original, original.grid, {{0, 1}}, kKernel);
    Timings timings = {{original, cost(original)}};
    local_search(space, timings, cost, [] { return Effort::kClimb; });
    RC_ASSERT(winner_of(timings, original).value_or(original).block == best.block);
    RC_ASSERT(!winner_of(timings, original).value_or(original).carve_out_percent);
    RC_ASSERT(timings.size() < space.candidates.size() * 2 / 3);
  });
}

TEST(Search, AGainWithinTheNoiseWinsNothing) {
  const Variant original{{2}, {256}};
  EXPECT_EQ(winner_of({{original, 1000}, {{{4}, {128}}, 980}}, original), std::nullopt);
}

TEST(Targets, GatherShrinkingGridsAndLeaveOutWhatIsNegligible) {
  Profile profile{{{"big", "gpu", {100}, {32}, 0, 1, 500'000},
                   {"big", "gpu", {101}, {32}, 0, 1, 200'000},
                   {"tiny", "gpu", {1}, {32}, 0, 1, 100}},
                  1'000'000};
  for (uint32_t grid = 33; grid <= 64; ++grid)
    profile.configurations.push_back({"shrinks", "gpu", {grid}, {32}, 0, 1, 100 * uint64_t{grid}});
  const std::vector<Target> targets = choose_targets(profile);
  ASSERT_EQ(targets.size(), 3);
  EXPECT_EQ(targets[0].common_grid, Dim3{100});
  EXPECT_EQ(targets[2].launches, 32);
  EXPECT_EQ(targets[2].common_grid, Dim3{1});
}

TEST(Targets, EveryLaunchOfACostlyKernelHasExactlyOneOrIsNegligible) {
  expect_always([] {
    Profile profile;
    for (uint32_t block = any(1, 150); block > 0; --block) {
      profile.configurations.push_back(
          {"k", "gpu", {any(1, 5000)}, {block}, 0, any(1, 9), any(1, 1000) * uint64_t{block}});
      profile.gpu_ns += profile.configurations.back().total_ns;
    }
    const std::vector<Target> targets = choose_targets(profile);
    uint64_t left_ns = 0;
    for (const Observed& launch : profile.configurations) {
      const auto count = std::ranges::count_if(targets, [&](const Target& one) {
        return one.find("k", "gpu", launch.grid, launch.block) != nullptr;
      });
      RC_ASSERT(count <= 1);
      left_ns += count == 0 ? launch.total_ns : 0;
    }
    RC_ASSERT(100 * left_ns < profile.gpu_ns && targets.size() <= 21U);
    for (const Target& target : targets) RC_ASSERT(target.launches > 0U);
  });
}

TEST(Schedule, LeavesRoomToConfirmWithinAnyLimit) {
  using std::chrono::seconds;
  expect_always([] {
    const Schedule wanted{seconds(any(1, 100)), any(2, 5), 2};
    const seconds left(any(0, 1000));
    const seconds run_time(any(1, 100));
    const Schedule fitted = wanted.within(left, run_time);
    RC_ASSERT(fitted.budget.count() <= wanted.budget.count());
    RC_ASSERT((fitted.budget.count() > 0) == (left.count() > 5 * run_time.count()));
    RC_ASSERT(fitted.budget.count() == 0 || (left - 5 * run_time - fitted.budget).count() >= 0);
    RC_ASSERT(wanted.within(seconds(1'000'000), run_time).budget.count() == wanted.budget.count());
  });
}

formats::Rule rule_for(const char* kernel) {
  return {.kernel = kernel,
          .evidence = formats::Evidence::kProved,
          .block = {256},
          .grids = {{2}},
          .variant = {.block = {32}},
          .free_axes = {{0}}};
}

TEST(Confirmation, CreditsALaunchThatTwoRulesCoverToTheOneThatTakesIt) {
  std::vector<formats::Rule> rules = {rule_for("k"), rule_for("k")};
  rules[1].grids = {{4}};
  rules[1].variant.block = {64};
  const Confirmation result = confirm({rules}, 2, [](const std::vector<formats::Rule>& in_force) {
    if (in_force.empty())
      return WholeRun{{{{"k", "", {2}, {256}, 0, 1, 100}, {"k", "", {4}, {256}, 0, 1, 200}}}};
    return WholeRun{{{{"k", "", {16}, {32}, 0, 1, 90}, {"k", "", {16}, {64}, 0, 1, 150}}}};
  });
  EXPECT_EQ(result.groups[0].kept.at(0).gain, (formats::Gain{100, 90}));
  EXPECT_EQ(result.groups[0].kept.at(1).gain, (formats::Gain{200, 150}));
}

TEST(Confirmation, KeepsOnlyRulesThatWinEveryRunAndDoNoHarm) {
  size_t runs = 0;
  const auto run_with = [&](const std::vector<formats::Rule>& rules) {
    WholeRun run;
    ++runs;
    for (const std::string kernel : {"wins", "noisy", "breaks"}) {
      const bool is_changed = std::ranges::count(rules, kernel, &formats::Rule::kernel) > 0;
      const uint64_t total_ns =
          kernel == "noisy" ? 800 + 200 * (runs % 3) - (is_changed ? 100 : 0) : 1000 / (is_changed ? 2 : 1);
      run.profile.configurations.push_back(
          {kernel, "", {is_changed ? 16U : 2U}, {is_changed ? 32U : 256U}, 0, 1, total_ns});
      run.profile.gpu_ns += kernel == "noisy" ? 1000 : total_ns;
      if (is_changed && kernel == "breaks") run.fault = "it broke";
    }
    return run;
  };
  const Confirmation result =
      confirm({{rule_for("wins"), rule_for("noisy"), rule_for("breaks")}}, 3, run_with);
  ASSERT_EQ(result.groups[0].kept.size(), 1);
  EXPECT_EQ(result.groups[0].kept[0].gain, (formats::Gain{1000, 500}));
  ASSERT_EQ(result.dropped.size(), 2);
  EXPECT_EQ(result.dropped[0].why, "with it in the plan it broke");
  EXPECT_THAT(result.dropped[1].why, testing::HasSubstr("noise"));
}

// Each kernel takes 1,000 ns, or as many as its name says under its rule.
struct ManyKernels {
  RuleGroup rules;
  std::string culprit;
  size_t max_runs = SIZE_MAX;
  size_t runs = 0;

  WholeRun operator()(const RuleGroup& in_force) {
    if (runs == max_runs) throw TimeIsUp();
    ++runs;
    WholeRun run;
    for (const formats::Rule& rule : rules) {
      const bool is_changed = std::ranges::count(in_force, rule.kernel, &formats::Rule::kernel) > 0;
      run.profile.configurations.push_back(
          {rule.kernel, "", {2}, {256}, 0, 1, is_changed ? std::stoul(rule.kernel) : 1000});
      run.profile.gpu_ns += run.profile.configurations.back().total_ns;
      if (is_changed && rule.kernel == culprit) run.fault = "it broke";
    }
    return run;
  }
};

TEST(Confirmation, TakesABoundedNumberOfRunsAndNeverKeepsTheRuleThatBreaksTheProgram) {
  expect_always([] {
    ManyKernels program{.culprit = std::to_string(any(1, 60)), .max_runs = any(0, 30)};
    for (uint32_t number = any(1, 40); number > 0; --number)
      program.rules.push_back(rule_for(std::to_string(number).c_str()));
    const Confirmation result = confirm({program.rules}, 3, std::ref(program));
    const RuleGroup& kept = result.groups[0].kept;
    RC_ASSERT(program.runs <= max_confirming_runs(1, 3));
    RC_ASSERT(std::ranges::count(kept, program.culprit, &formats::Rule::kernel) == 0);
    RC_ASSERT(kept.size() + result.dropped.size() == program.rules.size());
    if (program.runs < program.max_runs) RC_ASSERT(result.dropped.size() <= 3U);
    if (program.max_runs < 4) RC_ASSERT(kept.empty());
  });
}

TEST(Confirmation, DropsARuleThatSavesTooLittleAndMeasuresTheRestAgain) {
  ManyKernels program;
  for (const char* name : {"500", "975", "1000", "1001", "1002", "1003"})
    program.rules.push_back(rule_for(name));
  const RuleGroup two(program.rules.begin(), program.rules.begin() + 2);
  const Confirmation result = confirm({two}, 3, std::ref(program));
  EXPECT_THAT(result.dropped.at(0).why, testing::HasSubstr("saves only 0.42% of the GPU's time"));
  EXPECT_EQ(result.groups[0].gains.value().gpu, (formats::Gain{6000, 5500}));
  // With no time for that, the rule stays, and no gain of the plan is claimed.
  program.max_runs = program.runs + 6;
  const Confirmation::Group limited = confirm({two}, 3, std::ref(program)).groups[0];
  EXPECT_EQ(limited.kept.size(), 1);
  EXPECT_FALSE(limited.gains);
}

}  // namespace
}  // namespace warpwise::tests
