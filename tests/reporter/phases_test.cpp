// The phases of a program, on traces whose right figures are known.

#include "tests/reporter/modelled_run.h"
#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

class Phases : public Command {
 protected:
  enum Site : uint8_t { kForward = 21, kUpdate, kEvaluate, kEvaluateFirst, kSetUp };

  Phases() {
    constexpr const char* kScript = "/src/train.py";
    constexpr const char* kLoops = "/site-packages/trainer/loops.py";
    const TraceBuilder::PythonLine layer{"Linear.forward", "/site-packages/torch/nn/linear.py", 5};
    const TraceBuilder::PythonLine fit{"<module>", kScript, 77};
    run_.trace()
        .python_site(kForward, {layer, {"advance", kLoops, 10}, {"fit", kLoops, 3}, fit})
        .python_site(kUpdate, {{"advance", kLoops, 11}, {"fit", kLoops, 3}, fit})
        .python_site(kEvaluate,
                     {layer, {"validate", kScript, 61}, {"hook", kLoops, 20}, {"fit", kLoops, 4}, fit})
        .python_site(kEvaluateFirst, {layer, {"validate", kScript, 61}, {"fit", kLoops, 1}, fit})
        .python_site(kSetUp, {{"<module>", kScript, 70}});
  }

  void train(int steps) {
    for (; steps > 0; --steps) {
      run_.launch(kForward, 100);
      run_.launch(kUpdate, 100, kPack);
    }
  }
  void repeat(Site site, int launches, uint64_t time) {
    for (; launches > 0; --launches) run_.launch(site, time);
  }
  Json phases() {
    write("t.wwtrace", run_.bytes());
    return report()["time"][0]["phases"];
  }

  ModelledRun run_;
};

TEST_F(Phases, EvaluationIsApartFromTrainingWhereverItIsCalledFrom) {
  repeat(kEvaluateFirst, 5, 100);
  for (int epoch = 0; epoch < 3; ++epoch) {
    train(50);
    repeat(kEvaluate, 20, 100);
  }
  const Json found = phases();
  ASSERT_EQ(found.size(), 2) << found;
  expect_members(found[0], R"({"name": "advance", "steps": true, "runs": 150, "launches": 300,
                               "gpu_ns": 30000000, "window_ns": 30000000})");
  expect_members(found[1], R"({"name": "validate", "file": "/src/train.py", "steps": false, "runs": 4,
                               "launches": 65, "window_ns": 6500000})");
  EXPECT_THAT(output_of("warpwise report t.wwtrace"), HasSubstr("advance (the steps)"));
}

TEST_F(Phases, ALittleWorkBeforeTheLoopIsNone) {
  repeat(kSetUp, 30, 1);
  train(50);
  EXPECT_EQ(phases(), Json::array());
  EXPECT_THAT(output_of("warpwise report t.wwtrace"), testing::Not(HasSubstr("Phase")));
}

}  // namespace
}  // namespace warpwise::tests
