// `warpwise compare` on what a run does beside its kernels.

#include "tests/reporter/modelled_run.h"
#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

using InStep = std::function<void(ModelledRun&)>;

class CompareRun : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    write_run("base", [](ModelledRun& /*run*/) {});
  }

  // 200 steps of 1 ms. Its own lines are 1 to 3, after `moved` more.
  void write_run(const std::string& name, const InStep& in_step, uint32_t moved = 0) {
    ModelledRun run(++processes_);
    run.copy(moved + 1, wire::TRANSFER_HOST_TO_DEVICE, 1 << 20);
    for (int step = 0; step < 200; ++step) {
      run.launch(moved + 2, 1000);
      in_step(run);
    }
    run.copy(moved + 3, wire::TRANSFER_DEVICE_TO_HOST, 64 << 20);
    write(name, run.bytes());
  }
  // The baseline gives the same as a trace and as JSON.
  std::string compared(int status, const std::string& options = "--strict") {
    const Outcome outcome = shell("warpwise compare base new " + options);
    EXPECT_EQ(outcome.status, status) << outcome.out << outcome.err;
    EXPECT_EQ(shell("warpwise report base --format json | warpwise compare - new " + options).out,
              outcome.out);
    return output_of("warpwise compare base new --format markdown " + options + " || true");
  }

  static void debug_copy(ModelledRun& run) { run.copy(9, wire::TRANSFER_DEVICE_TO_HOST, 1 << 20); }

 private:
  uint32_t processes_ = 0;
};

TEST_F(CompareRun, NamesTheCauseAndItsLineEvenWhereOtherLinesHaveMoved) {
  const std::pair<InStep, const char*> plants[] = {
      {debug_copy, "200 new copies to the host, 2"},
      {[](ModelledRun& run) { run.call(9, wire::CALL_WAIT, 100); }, "200 new waits, 20"},
      {[](ModelledRun& run) { run.call(9, wire::CALL_FREE, 100); }, "200 new allocations and frees, 20"}};
  for (const auto& [plant, cause] : plants) {
    write_run("new", plant, 3);
    EXPECT_THAT(compared(1), testing::AllOf(HasSubstr(cause), HasSubstr("ms, from app.cu:9"),
                                            HasSubstr("at app.cu:9, where a run spends"),
                                            HasSubstr("| FAIL | a typical step | slower")));
  }
  write_run("new", [](ModelledRun& run) { run.host_code(1200); });
  EXPECT_THAT(compared(1), HasSubstr("most of all in host code before app.cu:2"));
}

TEST_F(CompareRun, PassesWhatCostsLittleOrVariesInTheBaseline) {
  write_run("new",
            [](ModelledRun& run) { run.copy(9, wire::TRANSFER_DEVICE_TO_HOST, 4, wire::TRANSFER_PINNED); });
  EXPECT_THAT(compared(0), HasSubstr("200 new copies to the host"));
  const auto copying_every = [](int steps) -> InStep {
    return [=, step = 0](ModelledRun& run) mutable {
      if (++step % steps == 0) debug_copy(run);
    };
  };
  write_run("other", copying_every(10));
  write_run("new", copying_every(5));
  compared(1);
  output_of("warpwise compare --base base other --new new");
}

TEST_F(CompareRun, ABaselineOfTheFirstReleaseGatesCopiesAndLacksTheRest) {
  write_run("other", [](ModelledRun& /*run*/) {});
  for (const char* runs : {"base", "--runs base other"}) {
    Json baseline = report(runs);
    baseline.erase("time");
    write("old.json", baseline.dump());
    EXPECT_THAT(output_of("warpwise compare --strict old.json base"),
                HasSubstr("waits and allocations are not compared"));
    write_run("new", debug_copy);
    const Outcome outcome = shell("warpwise compare old.json new");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, HasSubstr("200 new copies to the host, 21.0 ms, from app.cu:9"));
  }
}

TEST_F(CompareRun, AnIgnoredKernelDoesNotFailTheStep) {
  write_run("base", [](ModelledRun& run) { run.launch(9, 100, kAllReduce); });
  write_run("new", [](ModelledRun& run) { run.launch(9, 900, kAllReduce); });
  EXPECT_THAT(compared(1), HasSubstr("most of all in longer communication"));
  write("warpwise.toml", "ignore = ['nccl']");
  compared(0);
}

TEST_F(CompareRun, HoldsTheStepToItsBudgets) {
  write_run("new", [](ModelledRun& run) {
    debug_copy(run);
    run.call(8, wire::CALL_WAIT, 300);
  });
  for (const std::string budget :
       {"max_time = '1.2ms'", "max_idle_share = '10%'", "max_copies = 0", "max_waits = 0"}) {
    write("warpwise.toml", "[step]\n" + budget);
    output_of("warpwise report base --check");
    EXPECT_EQ(shell("warpwise report new --check").status, 1) << budget;
    EXPECT_THAT(shell("warpwise compare new new").out,
                HasSubstr("breaks " + budget.substr(0, budget.find(' '))));
  }
  EXPECT_THAT(shell("warpwise report $RECORDINGS/format-1/full.wwtrace --check").err,
              HasSubstr("lacks the figure"));
}

TEST_F(CompareRun, FindsCopiesThatNoLongerOverlapInRealRecordings) {
  const Outcome outcome = shell("warpwise compare $RECORDINGS/time/copy-overlap{.fixed,}.wwtrace");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, testing::ContainsRegex("most of all in copies to the .* at slow_runs.cu:[0-9]+"));
}

TEST_F(CompareRun, DoesNotFailKernelsThatOverlapInAFasterRun) {
  EXPECT_THAT(output_of("warpwise compare $RECORDINGS/time/copy-overlap{,.fixed}.wwtrace"),
              HasSubstr("work: kernels overlap more"));
  EXPECT_EQ(shell("warpwise compare $RECORDINGS/time/copy-overlap{,.fixed}.wwtrace --strict").status, 3);
}

}  // namespace
}  // namespace warpwise::tests
