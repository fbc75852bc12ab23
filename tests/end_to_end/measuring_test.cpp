// The real library on the fake driver: which launches get counters, and what that may cost the program. The
// fake ends the process if the profiler is called while a kernel waits, since the real one would never
// return.

#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

using Measuring = Command;

size_t measured_in(const Json& report) {
  return std::ranges::count_if(report["kernels"],
                               [](const Json& kernel) { return kernel["achieved_source"] == "measured"; });
}

TEST_F(Measuring, MeasuresAnEarlyLaunchAndKeepsItOutOfTheStatistics) {
  const Json found = record("", "copy=4096 launch=10 unfinished=2");
  expect_members(
      kernel_of(found, "saxpy"),
      R"({"achieved_occupancy": 0.42, "achieved_source": "measured", "dram_throughput": 0.3, "issue_rate": 0.2,
                                                "serialised_launches": 1, "median_ns": 50000, "max_ns": 50000, "timing": "exact"})");
  expect_members(kernel_of(found, "unfinished"), R"({"launches": 2, "total_ns": null})");
  expect_members(found["transfers"][0], R"({"kind": "host to device", "bytes": 4096, "total_ns": 3000})");
  EXPECT_EQ(found["kernels"].size(), 2);
}

TEST_F(Measuring, ReadsASecondSetOfCountersAtALaterLaunchUnlessTheFirstDecides) {
  const auto saxpy = [&](const char* steps, const std::string& variables) {
    return kernel_of(record("", steps, "FAKE_TIMES_MEASUREMENTS=1 " + variables), "saxpy");
  };
  expect_members(saxpy("launch=10", ""), R"({"launches": 10, "serialised_launches": 2, "dram_throughput": 0.3,
                                             "arithmetic_throughput": 0.25, "bottleneck": "latency"})");
  expect_members(saxpy("launch=10", "FAKE_BUSY_DRAM=1"),
                 R"({"serialised_launches": 1, "bottleneck": "dram"})");
  const Json once = saxpy("launch=1", "");
  EXPECT_TRUE(once["bottleneck"].is_null());
  EXPECT_THAT(output_of("warpwise report t.wwtrace --kernel saxpy"), HasSubstr("Not all were read"));
}

TEST_F(Measuring, AShortRunPaysForTheSecondSetThoughItsStartLeavesTooLittleForAnother) {
  const Json found =
      record("--counter-budget 0.4", "launch=10", "FAKE_SLOW_PROFILER=1 FAKE_TIMES_MEASUREMENTS=1");
  EXPECT_EQ(kernel_of(found, "saxpy")["bottleneck"], "latency");
}

TEST_F(Measuring, StartsAgainForTheSecondSetWhereItCannotBeChangedInPlace) {
  for (const std::string cupti : {"FAKE_OLD_CUPTI=1", "FAKE_COPIES_IMAGE=1"}) {
    const Json found = record("--counters", "launch=10", cupti + " FAKE_TIMES_MEASUREMENTS=1");
    EXPECT_EQ(kernel_of(found, "saxpy")["arithmetic_throughput"], 0.25) << cupti;
  }
}

TEST_F(Measuring, AColdCacheAtTheFirstLaunchDecidesNothing) {
  const Json found = record("", "launch=10", "FAKE_COLD_CACHE=1 FAKE_TIMES_MEASUREMENTS=1");
  expect_members(kernel_of(found, "saxpy"), R"({"serialised_launches": 2, "bottleneck": "latency"})");
}

TEST_F(Measuring, ALaunchThatGrowsTheStacksGivesOnlyItsOccupancy) {
  expect_members(kernel_of(record("", "deep-stack=1"), "deep"),
                 R"({"achieved_source": "measured", "dram_throughput": null})");
  expect_members(kernel_of(record("", "deep-stack=2"), "deep"),
                 R"({"serialised_launches": 2, "dram_throughput": 0.3})");
}

TEST_F(Measuring, EstimatesAndSaysWhyWhereItMustNotOrCannotMeasure) {
  const std::array<const char*, 4> cases[] = {
      {"--no-counters", "", "", "turned off"},
      {"", "", "FAKE_MPS=1", "MPS"},
      {"", "", "FAKE_NEIGHBOUR=1", "another process used the GPU"},
      {"--no-memory", "", "FAKE_NEIGHBOUR=1", "another process used the GPU"},
      {"", "", "FAKE_COUNTERS_DENIED=1", "no permission"},
      {"", "", "FAKE_OLD_CUPTI=1 WARPWISE_CUPTI=libold_cupti.so", "no range profiler"},
      {"", "", "LD_PRELOAD=$PWD/libnvperf_host.so", "belongs to another CUPTI"},
      {"--counter-budget 1ns", "tiny=1", "", "went to other kernels"}};
  output_of("cp " BUILD_FOLDER "/fake_cuda/libnvperf_host.so .");
  for (const auto& [options, steps, variables, reason] : cases) {
    const Json kernel = kernel_of(record(options, steps + std::string(" launch=3"), variables), "saxpy");
    expect_members(kernel, R"({"achieved_source": "estimated", "serialised_launches": 0})");
    EXPECT_THAT(kernel["why_not_measured"].dump(), HasSubstr(reason));
  }
}

TEST_F(Measuring, DoesNotAskForTheCountersOfAGpuWhileAnotherProcessHasThem) {
  script(R"sh(
    record() { warpwise run -q -o "$1.wwtrace" -- fake_app "${@:2}"; }
    record holder launch=1 close-descriptors meet=1 & holder=$!
    reached 1
    record same launch=1
    record other device=1 launch=1
    release 1; wait $holder
    record later launch=1)sh");
  EXPECT_THAT(report("same.wwtrace")["kernels"][0]["why_not_measured"].dump(),
              HasSubstr("another recorded process"));
  for (const char* trace : {"holder.wwtrace", "other.wwtrace", "later.wwtrace"})
    EXPECT_EQ(measured_in(report(trace)), 1) << trace;
}

TEST_F(Measuring, MeasuresOnASharedGpuIfAskedOrIfTheDriverCannotTell) {
  EXPECT_EQ(measured_in(record("--counters", "launch=3", "FAKE_NEIGHBOUR=1")), 1);
  EXPECT_EQ(measured_in(record("", "launch=3", "FAKE_NEIGHBOUR=1 FAKE_FAILS=nvmlInit")), 1);
}

TEST_F(Measuring, Cuda12MeasuresAndKeepsTracingButAnEarlyOneOnlyIfAsked) {
  const Json found = record("--counters", "launch=10 reset=0 device=0 launch=10", "FAKE_OLD_CUPTI=1");
  expect_members(found, R"({"complete": true, "mode": "full", "launches": 20})");
  expect_members(kernel_of(found, "saxpy"), R"({"achieved_source": "measured", "dram_throughput": 0.3})");
  EXPECT_THAT(record("", "launch=2", "FAKE_OLD_CUPTI=1").dump(), HasSubstr("older than CUDA 12.8"));
}

TEST_F(Measuring, AKernelThatWaitsGetsWhatItWaitsFor) {
  const Json served = record("", "waiting-for-host=3 waiting=5 launch=2");
  for (const char* name : {"host_server", "saxpy"})
    expect_members(kernel_of(served, name), R"({"achieved_occupancy": 0.42, "achieved_source": "measured"})");
  EXPECT_EQ(kernel_of(served, "server")["achieved_source"], "estimated");
}

TEST_F(Measuring, AKernelLongerThanTheBudgetIsMeasuredWhereTheProgramWaitsForItsResult) {
  EXPECT_EQ(kernel_of(record("", "slow-then-copy=700"), "slow")["achieved_source"], "measured");
}

TEST_F(Measuring, AnOnlyLaunchIsMeasuredThoughItComesWhileRecordsAreFlushed) {
  EXPECT_EQ(measured_in(record("--counter-budget 1h", "tiny=1 meet=1 launch=1", "FAKE_SLOW_FLUSH=1")), 2);
}

TEST_F(Measuring, TheProgramExitsThoughAKernelStillWaits) {
  const Json found = record("", "launch=1 stuck");
  EXPECT_EQ(found["launches"], 2);
  EXPECT_THAT(kernel_of(found, "saxpy")["why_not_measured"].dump(), HasSubstr("still busy"));
}

TEST_F(Measuring, NeedsNoExceptionForRanksPeersOrCollectives) {
  EXPECT_EQ(measured_in(record("", "peer nccl=1 launch=3", "WORLD_SIZE=2")), 2);
}

TEST_F(Measuring, KeepsTheResultsOfAContextThatIsReset) {
  EXPECT_EQ(measured_in(record("", "launch=1 reset=0 device=0 tiny=1")), 2);
}

TEST_F(Measuring, NoHoldLandsInTheTimingOfAnAutotunersCandidate) {
  for (const size_t kernels : {1, 2}) {
    EXPECT_EQ(output_of("warpwise run -q -o t.wwtrace -- fake_app autotune=" + std::to_string(kernels)),
              "done\n");
    // Of two warm-ups, the second is still in its range when the timing begins.
    EXPECT_GE(measured_in(report()), 4) << kernels;
    for (const Json found = report(); const Json& kernel : found["kernels"])
      EXPECT_TRUE(kernel["achieved_source"] == "estimated" || kernel["achieved_occupancy"] == 0.42);
  }
}

TEST_F(Measuring, ALongLoopThatIsTimedAsAWholeIsMeasuredAndAShortOneSaysWhyNot) {
  output_of("warpwise run -q -o t.wwtrace -- fake_app timed-loop=50");
  EXPECT_EQ(measured_in(report()), 2);
  EXPECT_THAT(kernel_of(record("", "timed-loop=3"), "saxpy")["why_not_measured"].dump(),
              HasSubstr("the program timed it with events"));
}

TEST_F(Measuring, HundredsOfKernelsLeaveTimeForTheOneThatRepeats) {
  const Json found = record("", "named=2000 tiny=20", "FAKE_SLOW_PROFILER=1");
  EXPECT_EQ(kernel_of(found, "tiny")["achieved_source"], "measured");
  EXPECT_LT(measured_in(found), 300);
  EXPECT_EQ(measured_in(record("--counter-budget 1h", "named=600")), 600);
}

}  // namespace
}  // namespace warpwise::tests
