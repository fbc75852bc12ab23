#include "tests/end_to_end/simulated_gpu.h"

namespace warpwise::tests {
namespace {

class Tune : public SimulatedGpu {
 protected:
  // Returns tune's messages on one line. Every run that ends must print what the program prints alone.
  std::string tune(const std::string& words, const std::string& options = "",
                   const std::string& variables = "") {
    const Outcome tuned =
        simulated(variables + " warpwise tune --no-recompile --runs 2 -o p.toml " + options +
                  " -- simulated_app " + words + " 2>&1 >outputs | tr -s ' \\n' ' '");
    EXPECT_EQ(tuned.status, 0) << tuned.out;
    if (words != "unsteady" && words != "racy") {
      EXPECT_EQ(output_of("sort -u outputs"), simulated("simulated_app " + words).out) << words;
    }
    return tuned.out;
  }

  // Returns the last line.
  std::string apply(const std::string& words) {
    const Outcome applied = simulated("warpwise apply p.toml -- simulated_app " + words);
    EXPECT_EQ(applied.out, simulated("simulated_app " + words).out) << words;
    return applied.err;
  }
};

TEST_F(Tune, FindsTheFastestBlockAndApplyUsesIt) {
  const std::string messages = tune("");
  EXPECT_THAT(messages, HasSubstr("runs the program at most 14 times, and usually 6"));
  EXPECT_THAT(messages, HasSubstr("Kernel Share of GPU time Before After Gain add 100% 480 us 120 us 4.00x"));
  EXPECT_THAT(messages, HasSubstr("Tried 100% of the GPU time"));
  EXPECT_THAT(messages, HasSubstr("GPU time 480 us to 120 us (4.00x); wall time"));
  EXPECT_THAT(messages, testing::ContainsRegex(R"(\(app.cpp:[0-9]+\), launch it as <<<32, 32>>>)"));
  ASSERT_EQ(plan().rules.size(), 1);
  EXPECT_EQ(plan().rules[0].evidence, formats::Evidence::kProved);
  EXPECT_EQ(plan().searches.at(0).trials.at(0).duration_ns, 80'000);
  EXPECT_EQ(apply(""), "warpwise: 6 launches changed, 0 skipped\n");
  EXPECT_EQ(simulated("warpwise run -q -o t.wwtrace --plan p.toml -- simulated_app").status, 0);
  expect_members(kernel_of(report(), "add"), R"({"grid": [32,1,1], "block": [32,1,1], "launches": 6})");
}

TEST_F(Tune, FindsTheCodeOfALibrarysKernelInAStreamAndInAGraph) {
  for (const std::string words : {"library", "library graph"}) {
    tune(words);
    EXPECT_EQ(plan().rules.at(0).variant.block, Dim3{32}) << words;
    EXPECT_EQ(apply(words), "warpwise: 6 launches changed, 0 skipped\n") << words;
    output_of("rm p.toml");
  }
}

TEST_F(Tune, PrintsAnApplyLineThatAShellCanRun) {
  const Outcome applied = simulated(R"(set -e
      warpwise tune --no-recompile --runs 2 -o "bob's plan" -- sh -c 'true && simulated_app' >outputs 2>messages
      sed -n 's/.*to use it: //p' messages | sh)");
  EXPECT_EQ(applied.err, "warpwise: 6 launches changed, 0 skipped\n");
}

TEST_F(Tune, ARuleCoversOnlyItsCodeItsGpuAndSizesNearThoseTimed) {
  tune("");
  EXPECT_THAT(apply("larger"), HasSubstr("6 launches changed"));
  EXPECT_THAT(apply("large"), HasSubstr("0 launches changed, 6 skipped: 6 of another block or size"));
  EXPECT_THAT(apply("growing"), HasSubstr("2 launches changed, 4 skipped"));
  EXPECT_THAT(apply("edited"), HasSubstr("6 skipped: 6 whose code has changed"));
  EXPECT_THAT(apply("old_ptx"), HasSubstr("6 skipped: 6 whose code has changed"));
  EXPECT_THAT(apply("cooperative"), HasSubstr("6 skipped: 6 with clusters, cooperation"));
  output_of("echo 'carve_out_percent = 50' >line; sed -i '/^new_block/r line' p.toml");
  EXPECT_THAT(simulated("FAKE_FAILS=cuLaunchKernelEx warpwise apply p.toml -- simulated_app").err,
              HasSubstr("6 whose new shape or code the driver refused"));
  output_of("sed -i s/H100/H200/ p.toml");
  EXPECT_THAT(apply(""), HasSubstr("6 skipped: 6 on another GPU model"));
}

TEST_F(Tune, TheVariableAloneAppliesAPlanAndWritesNoFile) {
  tune("");
  const Outcome outcome =
      simulated("mkdir d; cd d; LD_PRELOAD=$LIBRARY WARPWISE_PLAN=../p.toml simulated_app; ls");
  EXPECT_EQ(outcome.out, simulated("simulated_app").out);
  EXPECT_EQ(outcome.err, "warpwise: 6 launches changed, 0 skipped\n");
}

TEST_F(Tune, ABadPlanStopsApplyBeforeTheProgramButNotThePreloadedProgram) {
  write("p.toml", "format = 1\n[[rule]]\nblock = [2000]\n");
  expect_refusal("warpwise apply p.toml -- echo ran", "p.toml, line 3: a block has 1 to 1024 threads");
  expect_refusal("warpwise run --plan p.toml -- echo ran", "p.toml, line 3");
  const Outcome outcome = simulated("LD_PRELOAD=$LIBRARY WARPWISE_PLAN=p.toml simulated_app");
  EXPECT_EQ(outcome.out, simulated("simulated_app").out);
  EXPECT_THAT(outcome.err, HasSubstr("runs untouched: p.toml, line 3"));
}

TEST_F(Tune, ApplyLeavesTheProgramItsStatusAndStreams) {
  write("p.toml", "format = 1\n");
  const Outcome outcome = shell("echo in | warpwise apply p.toml -- sh -c 'cat; exit 7' --help");
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "in\n");
  EXPECT_EQ(shell("warpwise apply p.toml -- ./absent").status, 127);
  expect_refusal("warpwise apply p.toml", "name a plan and a program");
}

TEST_F(Tune, APlanOfFormat1OpensWhole) {
  const formats::Plan frozen = formats::read_plan(kRecordings + "format-1/proved.plan.toml");
  EXPECT_EQ(frozen.rules.at(0).variant_for({256, 256}, {16, 16}, 0).value().grid, (Dim3{4096, 16}));
  EXPECT_GT(frozen.searches.at(0).trials.size(), 10);
  const formats::Plan checked = formats::read_plan(kRecordings + "format-1/checked.plan.toml");
  EXPECT_EQ(checked.rules.at(0).variant_for({2}, {256}, 0).value().grid, Dim3{256});
  EXPECT_FALSE(checked.rules.at(0).enabled);
}

TEST_F(Tune, APlanOfFormat2OpensWhole) {
  const formats::Rule rule = formats::read_plan(kRecordings + "format-2/recompiled.plan.toml").rules.at(0);
  EXPECT_EQ(rule.checksum(), "879f8a52014c55d9");
  EXPECT_EQ(rule.variant_for({8}, {256}, 0).value().grid, Dim3{1024});
  EXPECT_FALSE(rule.variant_for({9}, {256}, 0));
  EXPECT_TRUE(rule.is_outdated());
}

TEST_F(Tune, APlanOfFormat3OpensWhole) {
  const formats::Plan frozen = formats::read_plan(kRecordings + "format-3/recompiled.plan.toml");
  const formats::Rule& rule = frozen.rules.at(0);
  EXPECT_EQ(rule.checksum(), "c2f18a26cb66a766");
  EXPECT_EQ(rule.variant_for({2}, {128}, 0).value().grid, Dim3{2});
  EXPECT_FALSE(rule.is_outdated());
  EXPECT_EQ(frozen.searches.at(0).trials.size(), 12);
}

TEST_F(Tune, TunesAndReshapesTheNodesOfGraphs) {
  tune("graph");
  EXPECT_EQ(apply("graph"), "warpwise: 6 launches changed, 0 skipped\n");
  EXPECT_EQ(simulated("warpwise run -q -o t.wwtrace --light --plan p.toml -- simulated_app graph").status, 0);
  expect_members(kernel_of(report(), "add"), R"({"block": [32,1,1], "launches": 6})");
}

TEST_F(Tune, NeverWritesToAGraphNodeWhoseArgumentsTheProgramHolds) {
  tune("graph");
  EXPECT_THAT(apply("graph reading"),
              HasSubstr("3 launches changed, 3 skipped: 3 in graph nodes that the program has read"));
}

TEST_F(Tune, LeavesWholeAGraphThatTheDeviceCanLaunch) {
  EXPECT_THAT(tune("graph device"), HasSubstr("Nothing could be tried."));
  EXPECT_THAT(plan().rules, testing::IsEmpty());
}

TEST_F(Tune, HoldsOtherThreadsOff) {
  tune("thread");
  EXPECT_EQ(plan().rules.size(), 1);
}

TEST_F(Tune, SavesManagedMemoryWhenThereIsNoOtherThread) {
  tune("managed");
  EXPECT_EQ(plan().rules.size(), 1);
}

TEST_F(Tune, LeavesAKernelAloneAndSaysWhy) {
  for (const auto& [words, reason] : std::map<std::string, std::string>{
           {"good", "shapes is clearly faster"},
           {"mirage", "in whole runs its 0.25x is no gain"},
           {"unproved", "not proved: it uses its thread or block number"},
           {"old_ptx", "its PTX is for sm_75, but the running code"},
           {"repeating", "2 threads repeat each other's work"},
           {"cooperative", "cooperative, cluster or dependent"},
           {"idle", "changed nothing"},
           {"nan", "only NaN"},
           {"unsteady", "differs from one run to the next"},
           {"racy", "most likely has a data race"},
           {"host thread", "which another thread or process may be using"},
           {"indirect thread", "which another thread or process may be using"},
           {"shared", "shares GPU memory"},
           {"granted peer", "shares GPU memory"},
           {"pool peer", "shares GPU memory"},
           {"managed thread", "managed memory, which the program's other threads"}}) {
    const std::string messages = tune(words);
    const bool has_trials = words == "good" || words == "mirage" || words == "racy";
    EXPECT_THAT(messages, HasSubstr(has_trials ? "Nothing worth changing." : "Nothing could be tried."));
    EXPECT_THAT(messages, HasSubstr(reason));
    EXPECT_THAT(plan().rules, testing::IsEmpty()) << words;
  }
  EXPECT_THAT(tune("", "", "FAKE_FULL=1"), HasSubstr("MiB more on the GPU"));
  EXPECT_THAT(tune("", "", "FAKE_POOL_ELSEWHERE=1"), HasSubstr("memory of another context or GPU"));
}

TEST_F(Tune, AnUnprovedWinnerIsWrittenDisabledAndCoversOnlyWhatWasChecked) {
  tune("unproved", "--unproved");
  ASSERT_EQ(plan().rules.size(), 1);
  EXPECT_EQ(plan().rules[0].evidence, formats::Evidence::kChecked);
  EXPECT_THAT(apply("unproved"), HasSubstr("0 launches changed"));
  output_of("sed -i 's/enabled = false/enabled = true/' p.toml");
  EXPECT_THAT(apply("unproved"), HasSubstr("6 launches changed"));
  EXPECT_THAT(apply("unproved larger"), HasSubstr("0 launches changed"));
}

TEST_F(Tune, ATrialThatFaultsOrHangsIsRememberedAndTheSearchGoesOn) {
  for (const auto& [words, failure] : {std::pair("fault", "faulted"), {"hang", "hung"}}) {
    EXPECT_THAT(tune(words, "--unproved"), HasSubstr("run 3: trying variants"));
    EXPECT_THAT(plan().rules, testing::IsEmpty());
    EXPECT_EQ(output_of("grep -c 'failure = \"" + std::string(failure) + "' p.toml"), "1\n");
  }
}

TEST_F(Tune, DropsARuleThatTheUsersCheckOrTheExitStatusRejects) {
  EXPECT_THAT(tune("", "--verify 'test $(wc -l <outputs) -lt 4'"),
              HasSubstr("with the plan the --verify command exits with 1"));
  EXPECT_THAT(plan().rules, testing::IsEmpty());
  EXPECT_THAT(simulated("warpwise tune --no-recompile -o p.toml -- sh -c 'simulated_app; test -z "
                        "\"$WARPWISE_PLAN\"' 2>&1 | "
                        "tr -s ' \\n' ' '")
                  .out,
              HasSubstr("with the plan the program exits with 1"));
  EXPECT_THAT(tune("fails"), HasSubstr("exits with 3, with or without a plan"));
}

TEST_F(Tune, RefusesWhatItCannotTuneAndKeepsTheOldPlan) {
  write("p.toml", "format = 1");
  EXPECT_THAT(simulated("WORLD_SIZE=2 warpwise tune -o p.toml -- simulated_app").err,
              HasSubstr("Tune it on one rank"));
  EXPECT_THAT(simulated("warpwise tune -o p.toml --verify false -- simulated_app").err,
              HasSubstr("cannot judge a plan"));
  EXPECT_EQ(shell("warpwise tune -o p.toml -- sh -c 'exit 4'").status, 4);
  EXPECT_EQ(shell("warpwise tune -o p.toml -- ./absent").status, 127);
  EXPECT_EQ(read("p.toml"), "format = 1");
  expect_refusal("warpwise tune -o absent/p.toml -- echo ran", "cannot write absent/p.toml");
  expect_refusal("warpwise tune -o p.toml -- cat p.toml", "would overwrite an input");
}

TEST_F(Tune, ASignalStopsItAtAnyStageAndTheOldPlanStays) {
  write("p.toml", "format = 1");
  // The program ignores the signal. Its runs are the survey, the trials and the confirmation.
  write("app",
        "trap '' TERM; echo >>runs; if [ $(wc -l <runs) = $1 ]; then kill $PPID; fi; exec simulated_app");
  for (const std::string run : {"1", "2", "3"}) {
    const Outcome outcome = simulated("rm -f runs; warpwise tune --no-recompile -o p.toml -- sh app " + run);
    EXPECT_EQ(outcome.status, 143) << outcome.err;
    EXPECT_EQ(output_of("wc -l <runs"), run + "\n");
    EXPECT_EQ(read("p.toml"), "format = 1");
  }
}

TEST_F(Tune, SeesTheLaunchesOfAWorkerThatLeavesByExit) {
  EXPECT_THAT(tune("_exit"), HasSubstr("(4.00x)"));
  EXPECT_EQ(apply("_exit"), "warpwise: 6 launches changed, 0 skipped\n");
}

TEST_F(Tune, APlanCanComeThroughAPipeAndAnInheritedOneIsAnnounced) {
  tune("");
  EXPECT_THAT(simulated("warpwise apply <(cat p.toml) -- simulated_app").err,
              HasSubstr("6 launches changed"));
  EXPECT_THAT(simulated("cat p.toml | WARPWISE_TUNER=/none warpwise apply - -- simulated_app").err,
              HasSubstr("6 launches changed"));
  EXPECT_THAT(simulated("WARPWISE_PLAN=p.toml warpwise run -q -- simulated_app").err,
              HasSubstr("applying the plan p.toml"));
}

TEST_F(Tune, DoesNotRepeatWritesToPageableMemoryThatAKernelFindsInTheGpusMemory) {
  EXPECT_THAT(tune("indirect pageable", "", "FAKE_HMM=1"),
              HasSubstr("host memory, which this GPU can write"));
  EXPECT_THAT(tune("granted", "", "FAKE_HMM=1"), HasSubstr("(4.00x)"));
}

TEST_F(Tune, AnEarlierPlanWhoseHashDoesNotMatchSaysToTuneAgain) {
  tune("");
  output_of("sed -i 's/^format = .*/format = 1/' p.toml");
  EXPECT_EQ(apply(""), "warpwise: 6 launches changed, 0 skipped\n");
  output_of("sed -i 's/^code = .*/code = \"62a40e819b07015e\"/' p.toml");
  EXPECT_THAT(apply(""), testing::AllOf(HasSubstr("0 launches changed"), HasSubstr("Tune again")));
}

TEST_F(Tune, SavesPinnedMemoryThatNoOtherThreadCanSeeAndWatchesTheRest) {
  for (const std::string words : {"host", "indirect", "indirect past_end", "flag", "flag thread"})
    EXPECT_THAT(tune(words), HasSubstr("(4.00x)")) << words;
  EXPECT_THAT(tune("flag raising thread"), HasSubstr("ended that run: mapped host memory"));
  EXPECT_THAT(tune("host polling", "--unproved"), HasSubstr("where it may wait for the host"));
}

TEST_F(Tune, EndsAtItsTimeLimitAndWritesWhatIsConfirmed) {
  // The program hangs from the run that is given.
  write("app", "echo >>runs; if [ $(wc -l <runs) -ge $1 ]; then exec sleep 600; fi; exec simulated_app");
  const auto limited = [&](const std::string& run) {
    return simulated("rm -f runs; warpwise tune --no-recompile --time-limit " +
                     std::string(run == "1" ? "1s" : "4s") + " -o p.toml -- sh app " + run);
  };
  EXPECT_THAT(limited("1").err, HasSubstr("did not end within the time limit, so no plan is written"));
  EXPECT_THAT(limited("4").err, HasSubstr("time limit"));
  EXPECT_THAT(plan().rules, testing::IsEmpty());
}

TEST_F(Tune, OnATerminalTheRepeatedOutputGoesToALog) {
  const std::string screen = simulated(
                                 "script -qec 'warpwise tune --no-recompile --runs 2 -o p.toml -- sh -c "
                                 "\"echo noise >&2; simulated_app\"' /dev/null >screen; cat screen")
                                 .out;
  EXPECT_THAT(screen, testing::AllOf(HasSubstr("goes to p.log"), HasSubstr("\r\33[K"), HasSubstr("(4.00x)")));
  EXPECT_EQ(output_of("grep -c ^noise screen p.log"), "screen:1\np.log:5\n");
  EXPECT_EQ(output_of("grep -c '^[0-9]*$' p.log"),
            "10\n");  // five results, and the blank line before each run
}

TEST_F(Tune, GivesEachRunTheSameInputFile) {
  write("in", "word\n");
  const Outcome outcome = simulated("warpwise tune --no-recompile -- sh -c 'read w && simulated_app' <in");
  EXPECT_THAT(outcome.err, HasSubstr("(4.00x)"));
  EXPECT_EQ(formats::read_plan(path_of("sh.plan.toml")).rules.size(), 1);
}

struct FailureOutcome {
  std::string message = "480 us to 120 us";  // of tune
  int changed = 6;                           // of the 6 launches in a trace with a plan
};

TEST_F(Tune, EachCallOfTheDriverMayFailAndTheResultAndTheTraceStayRight) {
  const char* const not_replayed = "be replayed: CUDA_ERROR_UNKNOWN";
  const char* const refused = "could not replay it: CUDA_ERROR_UNKNOWN";
  const char* const not_offered = "that could be tried";
  const std::map<std::string, FailureOutcome> outcomes = {
      {"cuFuncGetModule", {not_offered, 0}},     {"cuFuncGetParamInfo", {refused}},
      {"cuLaunchKernelEx", {refused}},           {"cuMemGetInfo", {refused}},
      {"cuMemcpyHtoDAsync", {refused}},          {"cuMemcpyDtoHAsync", {refused}},
      {"cuStreamSynchronize", {refused}},        {"cuGraphKernelNodeSetParams", {"480 us to 420 us", 1}},
      {"cuGraphClone", {not_offered}},           {"cuGraphDestroyNode", {not_replayed}},
      {"cuGraphNodeFindInClone", {not_offered}}, {"cuGraphExecGetFlags", {not_offered}}};
  // The program cannot do without these itself, so they fail only after its own calls.
  const std::map<std::string, int> own_calls = {
      {"cuModuleLoadData", 1}, {"cuModuleGetFunction", 1}, {"cuMemAlloc", 3}};
  tune("graph");
  const std::string right = simulated("mv p.toml good.toml; simulated_app graph").out;
  std::istringstream names(output_of("grep -owE 'cu[A-Z][A-Za-z0-9_]+' " SOURCE_FOLDER
                                     "/inject/tuning/relaunch/tuning_driver.h | cut -d _ -f 1") +
                           "cuFuncGetModule cuGraphExecGetFlags cuMemGetInfo cuPointerGetAttribute");
  size_t listed = 0;
  for (std::string name; names >> name;) {
    SCOPED_TRACE(name);
    listed += outcomes.count(name);
    const bool is_shared = own_calls.contains(name);
    const FailureOutcome outcome = outcomes.contains(name) ? outcomes.at(name)
                                   : is_shared             ? FailureOutcome{"(100%"}
                                                           : FailureOutcome();
    const std::string failing =
        "FAKE_FAILS=" + name + " FAKE_FAILS_FROM=" + std::to_string(1 + (is_shared ? own_calls.at(name) : 0));
    EXPECT_THAT(tune("graph", "", failing), HasSubstr(outcome.message));
    EXPECT_EQ(simulated("rm p.toml; " + failing +
                        " warpwise run -q -o t.wwtrace --plan good.toml -- simulated_app graph")
                  .out,
              right);
    const Json found = report();
    expect_members(found, R"({"complete": true, "launches": 6})");
    EXPECT_EQ(kernel_of(found, "add", 32).value("launches", 0), outcome.changed);
  }
  EXPECT_EQ(listed, outcomes.size());
}

}  // namespace
}  // namespace warpwise::tests
