// The real library on the fake driver: samples inside kernels, from a real cubin to the reports. The fake
// ends the process if counters and samples overlap.

#include <fmt/core.h>

#include "tests/support/sampled_kernels.h"

namespace warpwise::tests {
namespace {

class Sampling : public SampledKernels {
 protected:
  void SetUp() override {
    SampledKernels::SetUp();
    compile();
  }

  // Each launch gives 80 samples that wait for the load, and 20 that issue it.
  std::string of_gather(int waiting = 80) {
    return fmt::format("{} long_scoreboard {} {} selected 20", waits_for_memory("gather").at(0), waiting,
                       offsets_of("gather", wire::INSTRUCTION_GLOBAL).at(0));
  }
  std::string run(const std::string& steps, const std::string& variables = "",
                  const std::string& options = "") {
    return output_of(
        fmt::format("FAKE_TIMES_MEASUREMENTS=1 FAKE_SAMPLES='{}' {} warpwise run "
                    "-q -o t.wwtrace {} -- "
                    "sampled_app k.cubin gather {}",
                    of_gather(), variables, options, steps));
  }
  Json gather(const std::string& steps, const std::string& variables = "", const std::string& options = "") {
    run(steps, variables, options);
    return kernel_of(report(), "gather");
  }
  std::string place_of(const std::string& comment) { return fmt::format("k.cu:{}", line_of(comment)); }
};

TEST_F(Sampling, FollowsTheCountersAndNamesTheLineAndItsLoad) {
  const Json kernel = gather("launch=23");
  expect_members(
      kernel,
      R"({"samples": 2000, "achieved_source": "measured", "bottleneck": "latency", "bottleneck_is_sampled": false})");
  expect_members(kernel["stalls"], R"({"memory": 0.8, "issue": 0.2, "barrier": 0})");
  expect_members(kernel["source_lines"][0], R"({"share": 0.8, "stall": "memory"})");
  EXPECT_EQ(kernel["source_lines"][0]["line"], line_of("gather"));
  EXPECT_EQ(kernel["source_lines"][0]["waits_for"]["line"], line_of("gather's load"));
  EXPECT_THAT(output_of("warpwise report t.wwtrace"),
              testing::ContainsRegex(fmt::format("gather +{} +80% +memory, for the access at line {}\n",
                                                 place_of("gather"), line_of("gather's load"))));
}

TEST_F(Sampling, BeginsAtTheSecondLaunchOfALongKernel) {
  expect_members(gather("launch=2", "FAKE_LONG_KERNELS=1", "--counter-budget 1h"),
                 R"({"samples": 100, "achieved_source": "measured"})");
}

TEST_F(Sampling, ABusyHostDoesNotMakeAKernelSeemLong) {
  expect_members(gather("launch=23", "FAKE_BUSY_HOST=1", "--counter-budget 2"),
                 R"({"samples": 2000, "arithmetic_throughput": 0.25})");
}

TEST_F(Sampling, GoesOnWithoutCountersBesideAnotherProcess) {
  for (const char* steps : {"launch=1 neighbour-faults launch=40", "launch=1 event launch=20",
                            "event neighbour-faults read-time launch=40"}) {
    const Json kernel = gather(steps, "FAKE_NEIGHBOUR=1");
    expect_members(kernel, R"({"achieved_source": "estimated", "bottleneck": "memory"})");
    EXPECT_THAT(kernel["why_not_measured"].dump(), HasSubstr("another process used the GPU")) << steps;
  }
}

TEST_F(Sampling, TheCountersAreReadAndGivenBackWhenAnotherProcessComes) {
  EXPECT_EQ(
      gather("launch=1 neighbour sleep=1500 neighbour-faults other=1 neighbour-faults")["achieved_source"],
      "measured");
  EXPECT_THAT(kernel_of(report(), "other")["why_not_measured"].dump(),
              HasSubstr("another process used the GPU"));
}

TEST_F(Sampling, EndsWithLaunchesHeldOffAtAWindowsEndAnExitOrAnotherProfiler) {
  for (const auto& [steps, options] : {std::pair{"server sleep=2200 quit", "--duration 1.5"},
                                       {"server sleep=1000 quit", ""},
                                       {"server sleep=1000 profiler quit", ""}})
    EXPECT_GT(gather(steps, "FAKE_LONG_PROFILER_CALLS=1", options)["samples"], 0) << steps;
}

TEST_F(Sampling, NoPauseTakesMostOfWhatIsLeftOfAWindow) {
  const Json kernel = gather("at=2510 launch=1 at=2760 graph=20", "", "--duration 3");
  EXPECT_THAT(kernel["why_not_measured"].dump(), HasSubstr("--duration"));
  EXPECT_TRUE(kernel["samples"].is_null());
  EXPECT_FALSE(gather("graph=20", "", "--duration 1h")["samples"].is_null());
}

TEST_F(Sampling, GivesAGraphsKernelItsLinesAndAVerdict) {
  const Json kernel = gather("graph=20");
  expect_members(
      kernel,
      R"({"samples": 2000, "achieved_source": "estimated", "bottleneck": "memory", "bottleneck_is_sampled": true})");
  EXPECT_THAT(kernel["bottleneck_reason"].dump(), HasSubstr("starting at " + place_of("gather's load")));
}

TEST_F(Sampling, SaysSoIfAGraphFirstRanBeforeItCouldBegin) {
  EXPECT_TRUE(gather("event graph=1 read-time replay=1 sleep=100 replay=200")["samples"].is_null());
  EXPECT_THAT(report()["notes"].dump(), HasSubstr("first ran before sampling began"));
}

TEST_F(Sampling, ShowsTheSourceOnlyWhileItIsWhatWasCompiledAndKeepsNoneOfIt) {
  run("launch=23");
  const std::string text = "sum += value * value;";
  for (const std::string format : {"--kernel gather", "--format html"})
    EXPECT_THAT(output_of("warpwise report t.wwtrace " + format), HasSubstr(text)) << format;
  output_of("echo >> k.cu; rm k.cubin");
  EXPECT_THAT(
      output_of("warpwise report t.wwtrace --kernel gather"),
      testing::AllOf(Not(HasSubstr(text)), HasSubstr(place_of("gather")), HasSubstr("another size or time")));
}

TEST_F(Sampling, LinesAreTheLeavesOfTheTreeAndAddUpToTheirKernel) {
  run("launch=23");
  const Json calls = report("t.wwtrace --by call")["calls"];
  const size_t kernel = calls.size() - 3;
  expect_members(calls[kernel], R"({"kind": "kernel", "line": null, "sampled": false, "launches": 23})");
  expect_members(calls[kernel + 1],
                 R"({"kind": "kernel", "name": "gather", "sampled": true, "launches": 0})");
  EXPECT_EQ(calls[kernel + 1]["gpu_ns"].get<int>() + calls[kernel + 2]["gpu_ns"].get<int>(),
            calls[kernel]["gpu_ns"]);
  EXPECT_THAT(output_of("warpwise report t.wwtrace --format folded"),
              HasSubstr(";gather;gather (" + place_of("gather") + ") 20000000\n"));
}

TEST_F(Sampling, AKernelWithoutLinesHasItsStallsAndIsToldHowToGetMore) {
  compile("-arch=sm_90");
  const Json kernel = gather("launch=23");
  EXPECT_TRUE(kernel["source_lines"].is_null());
  EXPECT_EQ(kernel["stalls"]["memory"], 0.8);
  EXPECT_THAT(output_of("warpwise report t.wwtrace"), HasSubstr("-lineinfo"));
}

TEST_F(Sampling, TooFewSamplesGiveNoFigure) {
  expect_members(gather("launch=5"), R"({"samples": 200, "stalls": null, "source_lines": null})");
}

TEST_F(Sampling, LosesNothingToAnUnloadOrAReset) {
  for (const std::string end : {"unload", "unload sleep=800", "reset"}) {
    const Json kernel = gather("launch=23 " + end);
    EXPECT_EQ(kernel["samples"], 2000) << end;
    EXPECT_EQ(kernel["source_lines"][0]["line"], line_of("gather")) << end;
  }
}

TEST_F(Sampling, GoesOnWithoutSamplesAndSaysWhy) {
  const std::array<const char*, 4> cases[] = {
      {"launch=23", "", "--no-counters", "turned off"},
      {"graph=22", "FAKE_COUNTERS_DENIED=1", "", "no permission"},
      {"graph=22", "FAKE_FAILS=cuptiPmSamplingGetCounterAvailability", "", "counters are free"},
      {"graph=22", "FAKE_MPS=1", "", "MPS"},
      {"launch=23", "FAKE_FULL_MEMORY=1", "", "256 MiB"},
      {"launch=23", "FAKE_FAILS=cuptiPCSamplingSetConfigurationAttribute", "", "failed to set sampling up"},
      {"launch=23", "FAKE_FAILS=cuptiPCSamplingGetData", "", "failed to give its samples"},
      {"event launch=23", "", "", "timed it with events"},
      {"graph=22", "", "--counter-budget 0.1", "--counter-budget"},
      {"launch=1", "", "", "begins once kernels repeat"}};
  for (const auto& [steps, variables, options, reason] : cases) {
    EXPECT_TRUE(gather(steps, variables, options)["samples"].is_null()) << reason;
    EXPECT_EQ(report()["complete"], true) << reason;
    EXPECT_THAT(report()["why_no_samples"].dump(), HasSubstr(reason));
  }
}

TEST_F(Sampling, NeverStartsWhileAnotherToolHasTheCounters) {
  for (const char* steps : {"rival graph=23", "rival launch=23", "neighbour rival launch=23",
                            "launch=1 neighbour sleep=1500 rival launch=22"}) {
    expect_members(gather(steps), R"({"launches": 23, "samples": null})");
    EXPECT_EQ(report()["complete"], true) << steps;
    EXPECT_THAT(report()["why_no_samples"].dump(), HasSubstr("such as DCGM or Nsight")) << steps;
  }
}

TEST_F(Sampling, PaysForACheckOfTheCountersOnlyIfItHasNotJustHadThem) {
  EXPECT_EQ(gather("launch=23", "FAKE_FAILS=cuptiPmSamplingGetCounterAvailability")["samples"], 2000);
  EXPECT_TRUE(gather("graph=20", "", "--counter-budget 0.2")["samples"].is_null());
}

TEST_F(Sampling, LeavesTheHardwareAloneOnceCuptiFailsToStop) {
  EXPECT_GE(gather("launch=23 other=23", "FAKE_FAILS=cuptiPCSamplingStop")["samples"], 400);
  EXPECT_THAT(kernel_of(report(), "other")["why_not_measured"].dump(), HasSubstr("failed to stop"));
}

TEST_F(Sampling, SamplesLessOftenAfterAnOverflow) {
  EXPECT_GE(gather("launch=10 sleep=1000 launch=10", "FAKE_SAMPLES_OVERFLOW=1")["samples"], 900);
  EXPECT_THAT(report()["notes"].dump(), HasSubstr("overflowed"));
}

TEST_F(Sampling, BeginsBeforeATimingThatFollowsAWarmUp) {
  expect_members(gather("launch=1 event launch=20"), R"({"samples": 2000, "achieved_source": "measured"})");
}

TEST_F(Sampling, LeavesTheTimingsOfAnAutotunerToTheCounters) {
  run("one-thread event launch=1 event read-time event launch=1 event read-time");
  expect_members(kernel_of(report(), "gather", 4096), R"({"samples": null, "achieved_source": "measured"})");
}

TEST_F(Sampling, DoesNotDrainTheWarmUpOfATimingThatIsRepeated) {
  const std::string warmed_up = "launch=1 event launch=1 event read-time other=1 launch=1 ";
  EXPECT_EQ(gather(warmed_up + "event launch=20")["samples"], 100);
  EXPECT_EQ(gather(warmed_up + "read-time event launch=20")["samples"], 2100);
}

TEST_F(Sampling, LosesNoLaunchWhileCuptiIsSlowToGiveItsSamples) {
  std::string steps = "launch=23 microseconds=10 sleep=300";
  for (int burst = 0; burst < 30; ++burst) steps += " launch=1000 sleep=25";
  run(steps, "FAKE_SLOW_SAMPLES=1 WARPWISE_BUFFER_MIB=4");
  expect_members(report(), R"({"launches": 30023, "lost_launches": 0})");
}

TEST_F(Sampling, ALaunchThatWaitsWhileSamplesAreReadIsHeldByWarpwise) {
  std::string steps = "microseconds=10 graph=1";
  for (int round = 0; round < 150; ++round) steps += " launch=1 sleep=3";
  run(steps, "FAKE_SAMPLES_BLOCK=1");
  const Json idle = report()["time"][0]["idle_by_cause"];
  EXPECT_GT(idle["profiler"], 100'000'000);
  EXPECT_LT(idle["launch"], idle["profiler"]);
}

TEST_F(Sampling, TakesTurnsWithTheCountersOfALaterKernel) {
  run("launch=23 other=23");
  for (const char* name : {"gather", "other"}) {
    EXPECT_EQ(kernel_of(report(), name)["achieved_source"], "measured") << name;
    EXPECT_GE(kernel_of(report(), name)["samples"], 1900) << name;
  }
}

TEST_F(Sampling, GivesTheHardwareBackWhenItHasEnough) {
  EXPECT_EQ(run("launch=200 hardware sleep=3500 hardware launch=10 hardware"), "taken\nfree\nfree\n");
}

TEST_F(Sampling, GoesOnForLaterKernelsIfTheBudgetCannotPayForComingBack) {
  EXPECT_EQ(run("launch=200 sleep=3000 hardware other=20", "FAKE_SLOW_PROFILER=1", "--counter-budget 0.42"),
            "taken\n");
  EXPECT_EQ(kernel_of(report(), "other")["samples"], 2000);
}

TEST_F(Sampling, TheProgramExitsThoughAKernelStillWaits) {
  EXPECT_EQ(gather("launch=23 stuck launch=1")["launches"], 24);
  EXPECT_THAT(report()["why_no_samples"].dump(), HasSubstr("still busy"));
}

TEST_F(Sampling, CompareNamesTheLineThatGrewThoughAnEditHasMovedIt) {
  run("launch=103");
  const uint32_t before = line_of("gather");
  output_of(
      "warpwise report t.wwtrace --format json -o base.json && sed -i '1i // more\\n' k.cu && "
      "PATH=$PATH:/usr/local/cuda/bin nvcc -w -cubin -lineinfo -arch=sm_90 k.cu");
  run("microseconds=2000 launch=103", "FAKE_SAMPLES='" + of_gather(180) + "'");
  const Json found = Json::parse(shell("warpwise compare base.json t.wwtrace --format json").out);
  EXPECT_EQ(found["kernels"][0]["cause"],
            fmt::format("by samples {} (was line {}) +1.02 ms a launch", place_of("gather"), before));
}

}  // namespace
}  // namespace warpwise::tests
