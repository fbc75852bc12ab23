// The search, against a runner that runs nothing.

#include "tuner/search/program_search.h"

#include <gmock/gmock.h>

#include <cmath>
#include <thread>

namespace warpwise::tests {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using tuner::Answer;

constexpr const char* kProvable = R"(.version 8.0 .target sm_90
  .entry k() { .reg .b32 g; mad.lo.s32 g, %ctaid.x, %ntid.x, %tid.x; st.global.u32 [0], g; })";

Answer answer_of(Answer::Status status, const std::string& why = "") {
  Answer answer;
  answer.set_status(status);
  answer.set_why(why);
  return answer;
}

// Its kernel is fastest with 256 threads in a block.
struct FakeRunner : tuner::Runner {
  Answer describe(Duration /*timeout*/) override {
    Answer answer;
    tuner::Description& kernel = *answer.mutable_description();
    kernel.set_code("hash");
    kernel.set_max_threads_per_block(1024);
    kernel.set_capability(90);
    kernel.set_sms(132);
    kernel.set_module_prints(prints);
    has_ptx ? kernel.add_ptx(kProvable) : kernel.set_why_no_ptx("it has no PTX");
    return answer;
  }
  Answer assemble(const std::string& /*ptx*/, Duration /*drain_time*/, Duration /*timeout*/) override {
    return answer_of(Answer::NOT_THIS_KERNEL, "there is no driver");
  }
  Answer begin(Duration /*drain_time*/, const tuner::MemoryUse& /*use*/, Duration /*timeout*/) override {
    return ++begun <= unusable ? answer_of(Answer::NOT_THIS_LAUNCH, "the GPU was busy") : Answer();
  }
  Answer run(const Variant& variant, uint64_t /*repeats*/, Duration /*timeout*/) override {
    ++runs[variant.block.x];
    Answer answer = answer_of(status_of(variant.block.x));
    answer.add_durations_ns(
        static_cast<uint64_t>(1e5 * (1 + slope * std::abs(std::log2(variant.block.x) - 8))));
    return answer;
  }

  bool has_ptx = true;
  bool prints = false;
  double slope = 1;
  int unusable = 0;
  std::function<Answer::Status(uint32_t)> status_of = [](uint32_t) { return Answer::DONE; };
  int begun = 0;
  std::map<uint32_t, int> runs;  // by block size
};

class WholeSearch : public testing::Test {
 protected:
  // Runs a program of 100 launches, again after each lost process, as `tune` does.
  const tuner::TargetSearch& search(const tuner::Settings& settings = {1h}) {
    const tuner::Profile survey{
        {{"k", "gpu", {4096}, {32}, 0, 100, 40'000'000}}, 40'000'000, 0, has_many_streams_};
    search_.emplace(survey, settings, [](const tuner::TargetSearch&, std::chrono::nanoseconds) {});
    while (!run_program()) ++lost_processes_;
    return search_->targets().at(0);
  }

  bool run_program() {
    search_->begin_run();
    try {
      for (uint64_t launch = 1, step = 1; launch <= 100; launch += step)
        step = 1 + std::min<uint64_t>(search_->consider({"k", "gpu", {{4096}, {32}}, 0, step}, runner_), 100);
    } catch (const tuner::ProcessLost&) {
      return false;
    }
    return true;
  }

  FakeRunner runner_;
  std::optional<tuner::ProgramSearch> search_;
  bool has_many_streams_ = false;
  int lost_processes_ = 0;
};

TEST_F(WholeSearch, FindsTheFastestBlockAndChecksItOnThreeLaunches) {
  const auto rules = search().rules();
  ASSERT_EQ(rules.size(), 1);
  EXPECT_EQ(rules[0].evidence, formats::Evidence::kProved);
  EXPECT_EQ(rules[0].code, "hash");
  EXPECT_EQ(rules[0].variant_for({4096}, {32}, 0), (Variant{{512}, {256}}));
  EXPECT_EQ(runner_.begun, 3);
  EXPECT_THAT(search_->wanted(), testing::IsEmpty());
}

TEST_F(WholeSearch, MakesNoRuleWhereNoShapeIsFaster) {
  runner_.slope = 0;
  EXPECT_THAT(search().remark(), HasSubstr("is clearly faster"));
  EXPECT_THAT(search_->targets()[0].rules(), testing::IsEmpty());
}

TEST_F(WholeSearch, RunsAnUnprovedKernelOnlyIfAsked) {
  runner_.has_ptx = false;
  EXPECT_THAT(search().remark(), HasSubstr("it has no PTX"));
  EXPECT_EQ(runner_.begun, 0);
  EXPECT_EQ(search({1h, true}).rules().at(0).evidence, formats::Evidence::kChecked);
}

TEST_F(WholeSearch, NeverReplaysUnknownCodeThatMayPrintOrWait) {
  runner_.has_ptx = false;
  runner_.prints = true;
  EXPECT_THAT(search({1h, true}).remark(), HasSubstr("may print"));
  runner_.prints = false;
  has_many_streams_ = true;
  EXPECT_THAT(search({1h, true}).remark(), HasSubstr("may wait"));
  EXPECT_EQ(runner_.begun, 0);
}

TEST_F(WholeSearch, RunsNothingWithoutABudget) {
  EXPECT_THAT(search({0s}).remark(), HasSubstr("budget was spent"));
  EXPECT_EQ(runner_.begun, 0);
}

TEST_F(WholeSearch, KeepsTheBudgetForCostlierKernelsThatComeLater) {
  tuner::Profile survey{.gpu_ns = 1000};
  for (const auto& [grid, total_ns] :
       {std::pair(1U << 12, 400), {1U << 14, 400}, {1U << 16, 100}, {1U << 18, 100}})
    survey.configurations.push_back({"k", "gpu", {grid}, {32}, 0, 1, static_cast<uint64_t>(total_ns)});
  tuner::ProgramSearch search(survey, {1s}, [is_first = true](const auto&, auto) mutable {
    if (std::exchange(is_first, false)) std::this_thread::sleep_for(300ms);
  });
  for (const uint32_t grid : {1U << 16, 1U << 18})
    search.consider({"k", "gpu", {{grid}, {32}}, 0, 1}, runner_);
  EXPECT_EQ(runner_.begun, 1);
  EXPECT_THAT(search.targets().at(3).remark(), HasSubstr("the budget"));
}

TEST_F(WholeSearch, ReportsARaceWhenAProvedShapeGivesAnotherResult) {
  runner_.status_of = [](uint32_t block) { return block == 256 ? Answer::DIFFERS : Answer::DONE; };
  const tuner::TargetSearch& result = search();
  EXPECT_THAT(result.rules(), testing::IsEmpty());
  EXPECT_TRUE(result.has_finding());
  EXPECT_THAT(result.remark(), HasSubstr("data race"));
  EXPECT_EQ(lost_processes_, 0);
}

TEST_F(WholeSearch, GivesUpAKernelThatDoesNotRepeatItsOwnResult) {
  runner_.status_of = [](uint32_t) { return Answer::DIFFERS; };
  EXPECT_THAT(search().remark(), HasSubstr("differs from one run to the next"));
  EXPECT_THAT(runner_.runs, testing::ElementsAre(std::pair(32U, 1)));
}

TEST_F(WholeSearch, GoesOnInANewProcessWithoutTheShapeThatHung) {
  runner_.status_of = [](uint32_t block) { return block == 256 ? Answer::HUNG : Answer::DONE; };
  const uint32_t block = search().rules().at(0).variant.block.x;
  EXPECT_TRUE(block == 128 || block == 512) << block;
  EXPECT_EQ(lost_processes_, 1);
  EXPECT_EQ(runner_.runs[256], 1);
}

TEST_F(WholeSearch, WaitsForALaunchThatCanBeReplayedButNotForEver) {
  runner_.unusable = 5;
  EXPECT_EQ(search().rules().size(), 1);
  runner_.unusable = 1000;
  runner_.begun = 0;
  EXPECT_EQ(search().remark(), "the GPU was busy");
  EXPECT_LE(runner_.begun, 14);
}

}  // namespace
}  // namespace warpwise::tests
