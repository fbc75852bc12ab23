// The host's calls and their lines, as the library records them from a program in C++.

#include <sstream>

#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

constexpr uint64_t kMillisecond = 1'000'000;

// The line of the program's source whose comment is this.
int line_marked(const std::string& mark, const std::string& program = "lines_app") {
  std::istringstream source(read_file(SOURCE_FOLDER "/tests/fake_cuda/" + program + ".cpp"));
  int number = 1;
  for (std::string line; std::getline(source, line) && !line.ends_with("// " + mark);) ++number;
  return number;
}

class Lines : public Command {
 protected:
  Json record_lines(const std::string& options) {
    EXPECT_EQ(output_of("FAKE_CALL_MS=2 warpwise run -q -o t.wwtrace " + options + " -- lines_app"), "");
    return report("t.wwtrace --by line");
  }
  static Json figure(const Json& report, const std::string& mark, const char* name,
                     const std::string& program = "lines_app") {
    for (const Json& line : report["lines"]) {
      if (line["line"] == line_marked(mark, program)) return line[name];
    }
    return "(no such line)";
  }
};

TEST_F(Lines, EachCallHasItsOwnThoughTheyShareAKernelAndARuntime) {
  const Json found = record_lines("--no-counters");
  EXPECT_EQ(figure(found, "first", "launches"), 10);
  EXPECT_EQ(figure(found, "varying-frame", "launches"), 10);
  EXPECT_EQ(figure(found, "recursive", "launches"), 30);
  EXPECT_EQ(figure(found, "recursive", "gpu_ns"), 30'000);
  EXPECT_EQ(figure(found, "after-sleep", "copies"), 10);
  EXPECT_GE(figure(found, "after-sleep", "idle_ns"), 190 * kMillisecond);
  for (const auto& [mark, cause] :
       {std::pair("wait", "wait"), {"free", "allocation"}, {"load", "module_load"}}) {
    EXPECT_GE(figure(found, mark, "idle_ns"), 15 * kMillisecond) << mark;
    EXPECT_GE(found["time"][0]["idle_by_cause"][cause], 15 * kMillisecond) << cause;
  }
  EXPECT_EQ(found["steps"]["count"], 10);
  EXPECT_EQ(found["lost_calls"], 0);
}

TEST_F(Lines, AreInTheAdviceOfTextAndMarkdown) {
  record_lines("--no-counters");
  const std::string place = ".cpp:" + std::to_string(line_marked("after-sleep")) + ": saves at most";
  EXPECT_THAT(output_of("warpwise report t.wwtrace"), HasSubstr("1. lines_app" + place));
  EXPECT_THAT(output_of(R"(warpwise report t.wwtrace --format markdown | tr -d '\\')"), HasSubstr(place));
}

TEST_F(Lines, TheLightModeSaysWhatItCannotKnow) {
  const Json found = record_lines("--light");
  expect_members(found["time"][0], R"({"window_ns": null, "idle_ns": null, "idle_by_cause": null})");
  EXPECT_EQ(found["steps"], nullptr);
  EXPECT_EQ(figure(found, "first", "idle_ns"), nullptr);
  EXPECT_THAT(output_of("warpwise report t.wwtrace --by line"), HasSubstr("the line of its first launch"));
}

TEST_F(Lines, AGraphsKernelsHaveThoseOfTheirCaptureUntilAnUpdateReplacesThem) {
  output_of("warpwise run -q -o t.wwtrace -- host_app replays");
  const Json found = report("t.wwtrace --by line");
  EXPECT_EQ(figure(found, "first-captured", "launches", "host_app"), 110);
  EXPECT_EQ(figure(found, "second-captured", "gpu_ns", "host_app"), 100'000);
  EXPECT_EQ(figure(found, "replay", "launches", "host_app"), 10);
  for (const std::string graphs : {"nodes", "sampled"}) {
    output_of("warpwise run -q -o t.wwtrace --graphs " + graphs + " -- host_app replays");
    std::map<Json, int> launches;
    const Json calls = report("t.wwtrace --by call")["calls"];
    for (const Json& call : calls) launches[call["line"]] += call["launches"].get<int>();
    EXPECT_EQ(launches[line_marked("first-captured", "host_app")], 110) << graphs;
    EXPECT_EQ(launches[line_marked("second-captured", "host_app")], 100) << graphs;
  }
}

TEST_F(Lines, AStreamsHostFunctionRunsAsUsualAndItsTimeIsTheHosts) {
  EXPECT_EQ(output_of("warpwise run -q --no-counters -o t.wwtrace -- host_app functions"), "22 calls\n");
  const Json found = report("t.wwtrace --by line");
  for (const char* mark : {"host-function", "callback"})
    EXPECT_GE(figure(found, mark, "idle_ns", "host_app"), 50 * kMillisecond) << mark;
  EXPECT_GE(found["time"][0]["idle_by_cause"]["host_code"], 100 * kMillisecond);
  EXPECT_EQ(found["findings"][0]["code"], "host-function");
  EXPECT_THAT(output_of("warpwise report t.wwtrace"), HasSubstr("in the host function of host_app.cpp:"));
}

TEST_F(Lines, NativeCodeIsSampledByPerfEventsOrOnRequestBySignals) {
  const bool allows_perf_events = read_file("/proc/self/status").find("Seccomp:\t0") != std::string::npos &&
                                  std::atoi(read_file("/proc/sys/kernel/perf_event_paranoid").c_str()) <= 2;
  for (const std::string option : {"", "--host-signals"}) {
    const bool can_name = !option.empty() || allows_perf_events;
    Json hotspots;
    // A perf event gives nothing while the thread waits for a core, as it may beside other tests.
    for (int attempt = 0; attempt < 10; ++attempt) {
      output_of("warpwise run -q --no-counters -o t.wwtrace " + option + " -- host_app computes");
      hotspots = report()["time"][0]["host_hotspots"];
      if (!can_name || !hotspots["running"]["place"].is_null()) break;
    }
    EXPECT_THAT(hotspots["io"]["place"].dump(), HasSubstr("sleep")) << option;
    if (!can_name) continue;
    EXPECT_EQ(hotspots["running"]["place"]["function"], "prepare") << option;
    EXPECT_THAT(output_of("warpwise report t.wwtrace --by call"),
                testing::ContainsRegex("host code before this call.*\n +(prepare|.*sleep)"));
  }
}

TEST_F(Lines, OnlyTheFirstRepeatReadsCounters) {
  const Json once = record("", "launch=20");
  output_of("warpwise run -q -o t.wwtrace --repeat 3 -- fake_app launch=20");
  const Json thrice = report();
  EXPECT_EQ(thrice["time"].size(), 3);
  EXPECT_GT(once["kernels"][0]["serialised_launches"], 0);
  EXPECT_EQ(thrice["kernels"][0]["serialised_launches"], once["kernels"][0]["serialised_launches"]);
}

}  // namespace
}  // namespace warpwise::tests
