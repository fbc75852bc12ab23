// The real library and collector on the fake driver: what is recorded, through each way in.

#include <algorithm>
#include <fstream>

#include "tests/support/command.h"
#include "tests/support/wire_batches.h"

namespace warpwise::tests {
namespace {

constexpr const char* kWhole = R"({"complete": true, "lost_launches": 0})";

struct Spans {
  struct Row {
    std::string path;
    std::string name;
    uint64_t start_ns;
    uint64_t end_ns;
    bool is_on_main_thread;
  };
  std::vector<Row> rows;
  uint64_t count = 0;
};

Spans spans_in(const std::filesystem::path& path) {
  Spans spans;
  std::map<uint32_t, std::string> ranges;
  uint32_t pid = 0;
  std::ifstream trace(path, std::ios::binary);
  for (const wire::Batch& batch : tests::wire_batches(trace)) {
    if (batch.has_process()) pid = batch.process().pid();
    for (const wire::Range& range : batch.ranges()) ranges[range.id()] = range.path();
    spans.count = std::max(spans.count, batch.span_count());
    const wire::Spans& columns = batch.spans();
    uint64_t end_ns = 0;
    for (int row = 0; row < columns.range_size(); ++row) {
      const std::string& range = ranges.at(columns.range(row));
      const uint64_t start_ns = end_ns + columns.start_gap_ns(row);
      end_ns = start_ns + (columns.duration_ns().empty() ? 0 : columns.duration_ns(row));
      spans.rows.push_back({range, range.substr(range.size() - columns.name_bytes(row)), start_ns, end_ns,
                            columns.thread(row) == pid});
    }
  }
  std::ranges::sort(spans.rows, {}, &Spans::Row::start_ns);
  return spans;
}

class EachWay : public Command, public testing::WithParamInterface<const char*> {};
constexpr const char* kWayNames[] = {"Both", "Cupti", "Light"};
INSTANTIATE_TEST_SUITE_P(Recording, EachWay, testing::Values("", "--no-preload", "--light"),
                         [](const auto& way) { return kWayNames[way.index]; });

TEST_P(EachWay, RecordsEveryKindOfLaunchOnce) {
  const Json found = record(GetParam(), "launch=20000 kinds");
  expect_members(found, kWhole);
  EXPECT_EQ(found["launches"], 20003);
  expect_members(
      kernel_of(found, "saxpy", 8192),
      R"json({"name": "saxpy(int, float*)", "launches": 20000, "block": [32, 1, 1], "registers": 16,
                                                       "theoretical_occupancy": 0.5, "limiters": ["blocks"]})json");
  expect_members(kernel_of(found, "spiller"),
                 R"({"grid": [1, 2, 3], "block": [8, 4, 2], "registers": 40, "static_shared_bytes": 512,
                                                  "dynamic_shared_bytes": 256, "local_bytes": 96})");
  expect_members(kernel_of(found, "saxpy", 4), R"({"cluster": [2, 1, 1]})");
}

TEST_P(EachWay, CountsAGraphsKernelsAtEachLaunchAndNotAtCapture) {
  const Json found = record(GetParam(), "graph=5");
  expect_members(found, kWhole);
  expect_members(kernel_of(found, "spiller"), R"({"launches": 18, "graph_launches": 10, "local_bytes": 96})");
  expect_members(kernel_of(found, "tiny"), R"({"launches": 5, "achieved_source": "estimated"})");
  EXPECT_EQ(found["launches"], 24);
}

TEST_P(EachWay, FollowsAGraphsUpdates) {
  const Json found = record(GetParam(), "changing-graph");
  EXPECT_EQ(found["launches"], 3);
  for (const int grid : {10, 11, 12})
    expect_members(kernel_of(found, "saxpy", grid), R"({"launches": 1, "local_bytes": 0})");
}

TEST_P(EachWay, ReportsRejectedLaunchesWithTheirLimit) {
  const Json found = record(GetParam(), "reject=3 launch=1");
  expect_members(found, R"({"complete": true, "lost_launches": 0, "launches": 1})");
  expect_members(found["rejected"][0],
                 R"({"count": 3, "reason": "2048 threads a block, and the limit is 1024"})");
}

TEST_P(EachWay, LosesNothingFromManyThreads) {
  const Json found = record(GetParam(), "threads=64 threads=4");
  expect_members(found, R"({"complete": true, "lost_launches": 0, "launches": 17000})");
}

TEST_P(EachWay, FollowsDevicesResetsAndReloadedModules) {
  const Json found = record(GetParam(), "launch=50 device=1 launch=50 reset=1 device=1 launch=50 reload=20");
  EXPECT_EQ(found["devices"].size(), 2);
  EXPECT_EQ(kernel_of(found, "saxpy")["launches"], 150);
  EXPECT_EQ(kernel_of(found, "before")["launches"], 20);
  EXPECT_EQ(kernel_of(found, "after")["launches"], 20);
}

TEST_P(EachWay, NamesTheKernelsOfLibrariesThatComeAndGo) {
  const Json found = record(GetParam(), "library=20");
  for (const char* name : {"first", "second"}) expect_members(kernel_of(found, name), R"({"launches": 20})");
}

TEST_P(EachWay, NamesTheLaunchingFunctionAndLine) {
  const Json site = record(GetParam(), "launch=1")["kernels"][0]["call_site"];
  EXPECT_EQ(site["function"], "launch_kernel");
  EXPECT_THAT(site["file"].get<std::string>(), testing::EndsWith("tests/fake_cuda/app.cpp"));
  EXPECT_THAT(output_of("sed -n " + site["line"].dump() + "p '" SOURCE_FOLDER "/tests/fake_cuda/app.cpp'"),
              HasSubstr("launch(&kernel"));
}

TEST_P(EachWay, GroupsByNvtxRange) {
  record(GetParam(),
         "launch=100 push=1 launch=20 push=2 launch=30 pop-with-payload launch=20 pop pop begin launch=5");
  Json launches;
  const Json found = report("t.wwtrace --by range");
  for (const Json& range : found["ranges"])
    launches[range["name"].is_null() ? "" : range["name"].get<std::string>()] = range["launches"];
  EXPECT_EQ(launches, Json::parse(R"({"": 100, "range 1": 40, "range 1/range 2": 30, "process-wide é": 5})"));
}

TEST_P(EachWay, RecordsTheNvtxRangesThatTouchTheWindowAsSpans) {
  record(GetParam() + std::string(" --capture-range"),
         "spans=3 push=1 start push=2 sleep=2 pop pop begin stop end spans=3 start push=3");
  const Spans spans = spans_in(path_of("t.wwtrace"));
  ASSERT_EQ(std::pair(spans.rows.size(), spans.count), std::pair(3UL, 3UL));
  const auto& [outer, inner, started] = std::tie(spans.rows[0], spans.rows[1], spans.rows[2]);
  EXPECT_EQ(outer.path + ", " + inner.path + ", " + inner.name + ", " + started.name,
            "range 1, range 1/range 2, range 2, process-wide é");
  EXPECT_GE(inner.end_ns - inner.start_ns, 2'000'000);
  EXPECT_TRUE(inner.end_ns <= outer.end_ns && outer.end_ns <= started.start_ns);
  EXPECT_TRUE(inner.is_on_main_thread && started.is_on_main_thread);
}

TEST_P(EachWay, HonoursTheCaptureRangeOnlyOnRequest) {
  const std::string steps = "launch=100 start launch=20 stop launch=100 start launch=3";
  expect_members(record(GetParam() + std::string(" --capture-range"), steps),
                 R"({"complete": true, "lost_launches": 0, "launches": 23})");
  EXPECT_EQ(record(GetParam(), steps)["launches"], 223);
}

TEST_P(EachWay, RecordsAWindowAndEndsItAsCompleteWhileTheProgramRunsOn) {
  EXPECT_EQ(shell(std::string("warpwise run -o t.wwtrace --delay 1000 --duration 1000 ") + GetParam() +
                  " -- fake_app launch=100 skip=1000 launch=20 skip=1000 launch=100 signal=9")
                .status,
            137);
  expect_members(report(), R"({"complete": true, "lost_launches": 0, "launches": 20})");
}

TEST_P(EachWay, AForkedChildNeitherHangsNorEndsTheRecording) {
  expect_members(record(GetParam(), "launch=10 fork launch=10"),
                 R"({"complete": true, "lost_launches": 0, "launches": 20})");
}

TEST_P(EachWay, AKilledProgramLeavesAnIncompleteTraceOfWhatItHadDone) {
  EXPECT_EQ(
      shell(std::string("warpwise run -o t.wwtrace ") + GetParam() + " -- fake_app launch=10 settle signal=9")
          .status,
      137);
  expect_members(report(), R"({"complete": false, "launches": 10})");
}

TEST_P(EachWay, ACaptureThatBeginsUnseenIsOwnedUpToAndNoLaterOneIsMissed) {
  const Json found = record(GetParam(), "capture-by-name graph=5", "FAKE_NAME=cuCaptureUnderAnotherName");
  expect_members(kernel_of(found, "spiller"), R"({"launches": 18, "graph_launches": 10})");
  EXPECT_THAT(found["why_incomplete"].dump(), HasSubstr("a function that this warpwise does not know"));
}

using Recording = Command;

TEST_F(Recording, TimeThatWasNotRecordedIsNotCalledStartUp) {
  for (const auto& [option, has_start, has_end] : {std::tuple("", true, true),
                                                   {"--delay 1ms", false, true},
                                                   {"--duration 1h", true, false},
                                                   {"--capture-range", false, false}}) {
    SCOPED_TRACE(option);
    // The fake's kernels must have ended before the process does.
    const Json time =
        record(option + std::string(" --no-counters"), "sleep=5 start launch=1 sleep=5")["time"][0];
    EXPECT_EQ(time["startup_ns"].is_number(), has_start);
    EXPECT_EQ(time["after_ns"].is_number(), has_end);
    const std::string text = output_of("warpwise report t.wwtrace");
    EXPECT_THAT(text, HasSubstr(has_start ? "Start-up" : "Before the recorded work"));
    EXPECT_THAT(text, HasSubstr(has_end ? "After the last GPU work" : "After the recorded work"));
  }
}

TEST_F(Recording, IsReportedAtTheEndOfItsWindowWithoutWaitingForTheProgram) {
  script(R"(
      warpwise run -o t.wwtrace --duration 0.1 -- sh -c 'until [ -e go ]; do sleep 0.02; done' 2>said &
      eventually grep -qs 'No kernel was launched' said
      touch go; wait $!)");
  EXPECT_TRUE(report()["runs"][0]["exit_status"].is_null());
}

TEST_F(Recording, FollowsCapturesAndNoticesLaunchesByFunctionsOfLaterDrivers) {
  for (const std::string name : {"cuStreamBeginRecaptureToGraph", "cuStreamBeginLaterCapture"}) {
    for (const char* way : {"", "--light"}) {
      expect_members(record(way, "capture-by-name graph=5", "FAKE_NAME=" + name),
                     R"({"complete": true, "lost_launches": 0, "launches": 24})");
    }
  }
  EXPECT_THAT(record("--light", "later-launch")["why_incomplete"].dump(),
              HasSubstr("newer than this warpwise"));
}

TEST_F(Recording, SpansPastTheirLimitLoseOnlyTheNumbersInTheirNames) {
  record("", "spans=20000 push=1 launch=5 pop");
  const Spans spans = spans_in(path_of("t.wwtrace"));
  EXPECT_EQ(std::pair(spans.rows.size(), spans.count), std::pair(20001UL, 20001UL));
  EXPECT_EQ(spans.rows.at(19999).name, "step *");
  expect_members(report("t.wwtrace --by range")["ranges"][0], R"({"name": "range 1", "launches": 5})");
}

TEST_F(Recording, CountsWhatCuptiDropsWhetherOrNotItSaysSo) {
  for (const char* fault : {"FAKE_DROPS=1", "FAKE_FORGETS=1"}) {
    expect_members(record("--no-counters", "launch=1000", fault),
                   R"({"launches": 900, "lost_launches": 100})");
  }
}

TEST_F(Recording, AStoppedCollectorNeverHoldsTheProgramAndEveryLaunchIsAccountedFor) {
  const Json found =
      record("--no-counters", "signal-parent=19 launch=600000 signal-parent=18", "WARPWISE_BUFFER_MIB=1");
  EXPECT_GT(found["lost_launches"], 0);
  EXPECT_EQ(found["launches"].get<int>() + found["lost_launches"].get<int>(), 600000);
}

TEST_F(Recording, TheLightModeMarksItsSamples) {
  // The graph is long, or a slow host would rightly have all four of its samples dropped.
  const Json found = record("--light", "launch=1000 tiny=1000 spiller-ms=50 graph=4 changing-graph");
  EXPECT_EQ(found["mode"], "light");
  const Json kernel = kernel_of(found, "saxpy", 8192);
  EXPECT_EQ(kernel["timing"], "sampled");
  EXPECT_LT(kernel["timed_launches"], 50);
  EXPECT_NEAR(kernel["total_ns"].get<double>(), 52e6, 1e4);
  expect_members(kernel_of(found, "tiny", 8192), R"({"timing": "too-short", "total_ns": null})");
  expect_members(found["graphs"][0], R"({"launches": 4, "kernels": 3, "timing": "sampled"})");
  EXPECT_THAT(found["notes"].dump(), HasSubstr("conditional nodes"));
}

TEST_F(Recording, TheLightModeSaysWhyAKernelHasNoTime) {
  output_of("FAKE_FAILS=cuEventCreate warpwise run -q --light -o t.wwtrace -- fake_app launch=1");
  EXPECT_THAT(output_of("warpwise report t.wwtrace"), HasSubstr("- no usable sample"));
}

TEST_F(Recording, GoesOnInTheLightModeWithoutCupti) {
  for (const auto& [variables, reason] :
       {std::pair("WARPWISE_CUPTI=/none.so", "cannot be loaded"),
        {"FAKE_FAILS=cuptiSubscribe", "another tool"},
        {"FAKE_OLD_DRIVER=1 WARPWISE_CUPTI=libcupti.so.13", "from CUDA 13, and the driver is for CUDA 12"}}) {
    const Json found = record("", "launch=10", variables);
    expect_members(found, R"({"complete": true, "mode": "light", "launches": 10})");
    EXPECT_THAT(found["notes"].dump(), HasSubstr(reason));
  }
  expect_members(record("--no-preload", "launch=10", "WARPWISE_CUPTI=/none.so"),
                 R"({"complete": false, "launches": 0})");
}

TEST_F(Recording, HandsCuptiToAProfilerInMidRunAndMissesNoLaunch) {
  expect_members(record("", "launch=100 profiler=1 launch=50 profiled=50"),
                 R"({"complete": true, "lost_launches": 0, "mode": "mixed", "launches": 150})");
}

TEST_F(Recording, NoticesATakeoverThatItCouldNotSeeComing) {
  const Json found =
      record("--no-preload", "launch=100 settle profiler=0 launch=7 settle launch=50 profiled=57");
  expect_members(found, R"({"complete": false, "lost_launches": 7, "mode": "mixed", "launches": 150})");
  expect_members(record("--no-preload", "launch=1 finalize launch=1"), R"({"complete": false})");
}

TEST_F(Recording, ReadsASampleDuringACaptureOnlyIfThatCannotSpoilIt) {
  expect_members(kernel_of(record("--light", "capture"), "saxpy"), R"({"launches": 1})");
  expect_members(
      kernel_of(record("--light", "capture", "FAKE_FAILS=cuThreadExchangeStreamCaptureMode"), "saxpy"),
      R"({"launches": 1, "timed_launches": 0})");
}

// From its first call on, and from its third. A function that the fake lacks always fails.
class FailingCall : public Command, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Recording, FailingCall, testing::Values(1, 3));

// What the trace says if a function fails from its first call on, and from its third. After any other
// failure it has all 22 launches.
struct Remains {
  int launches = 22;
  int lost = 0;
  bool is_complete = true;
};
const std::map<std::string, std::array<Remains, 2>> kRemains = {
    {"cuCtxGetCurrent --light", {{{19, 3}, {19, 3}}}},
    {"cuCtxGetDevice --light", {{{0, 22}, {}}}},
    {"cuFuncGetName --light", {{{0, 22}, {20, 2}}}},
    {"cuFuncGetAttribute --light", {{{0, 22}, {10, 12}}}},
    {"cuStreamIsCapturing ", {{{21, 0, false}, {21, 0, false}}}},
    {"cuStreamIsCapturing --light", {{{21, 0, false}, {21, 0, false}}}},
    {"cuGraphGetNodes ", {{{22, 0, false}, {}}}},
    {"cuGraphGetNodes --light", {{{19, 0, false}, {}}}},
    {"cuGraphNodeGetDependencies ", {{{22, 0, false}, {22, 0, false}}}},
    {"cuGraphNodeGetDependencies --light", {{{19, 0, false}, {19, 0, false}}}},
    {"cuGraphNodeGetType ", {{{22, 0, false}, {22, 0, false}}}},
    {"cuGraphNodeGetType --light", {{{19, 0, false}, {19, 0, false}}}},
    {"cuGraphKernelNodeGetParams --light", {{{19, 3}, {21, 1}}}},
    {"cuptiGetCallbackState ", {{{22, 0, false}, {0, 19, false}}}},
    {"cuptiActivityFlushAll ", {{{0, 19, false}, {0, 19, false}}}},
    {"cuptiActivityGetNextRecord ", {{{0, 19, false}, {1, 18, false}}}},
};

TEST_P(FailingCall, WhicheverItIsTheProgramFinishesAndTheTraceSaysWhatIsMissing) {
  std::istringstream functions(output_of("grep -owhE 'cu(pti)?[A-Z][A-Za-z0-9_]+' " SOURCE_FOLDER
                                         "/inject/platform/driver.h " SOURCE_FOLDER
                                         "/inject/cupti/api.h | cut -d _ -f 1"));
  size_t listed = 0;
  for (std::string function; functions >> function;) {
    for (const std::string way : {"", "--light"}) {
      // The light mode has no CUPTI.
      if (!way.empty() && function.starts_with("cupti")) continue;
      const std::string name = (function + " ").append(way);
      const Json found = record(way, "launch=10 graph=1",
                                "FAKE_FAILS=" + function + " FAKE_FAILS_FROM=" + std::to_string(GetParam()));
      listed += kRemains.count(name);
      const Remains right = kRemains.contains(name) ? kRemains.at(name)[GetParam() / 2] : Remains();
      EXPECT_EQ(found["launches"], right.launches) << name;
      EXPECT_EQ(found["lost_launches"], right.lost) << name;
      EXPECT_EQ(found["complete"], right.is_complete) << name;
    }
  }
  EXPECT_EQ(listed, kRemains.size());
}

}  // namespace
}  // namespace warpwise::tests
