// The real library on the fake driver, with a stand-in for PyTorch's allocator: from allocations to the
// reports.

#include <fmt/core.h>

#include <set>

#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

class MemoryOfProgram : public Command {
 protected:
  static constexpr uint64_t kMib = uint64_t{1} << 20;

  Json memory(const std::string& steps, const std::string& variables = "", const std::string& options = "") {
    shell(fmt::format("{} warpwise run -q --no-counters -o t.wwtrace {} -- memory_app {}", variables, options,
                      steps));
    const Json all = report()["memory"];
    return all.empty() ? Json() : all[0];
  }
  int line_of(const std::string& comment) {
    return std::stoi(
        output_of(fmt::format("grep -n '// {}$' " SOURCE_FOLDER "/tests/fake_cuda/memory_app.cpp", comment)));
  }
  std::string place_of(const std::string& comment) {
    return fmt::format("memory_app.cpp:{}", line_of(comment));
  }
  // In one line.
  std::string text(const std::string& options = "") {
    return output_of("warpwise report t.wwtrace " + options + " | tr -s ' \\n' ' '");
  }

  static Json in_mib(Json figures) {
    for (Json& figure : figures) figure = figure.is_number() ? Json(figure.get<double>() / kMib) : figure;
    return figures;
  }
};

TEST_F(MemoryOfProgram, TheAccountAddsUpToTheDriversFigureAndCountsNoTensorTwice) {
  const Json found = memory(
      "plain=100 code=20 tensor=300 drop async=40 free-async async=10 pitched=1 managed=7 pinned=50 "
      "tensor=200 tensor=150 launch drop drop");
  expect_members(in_mib(found["account"]),
                 R"({"tensor_bytes": 350, "cached_bytes": 330, "pool_bytes": 0, "other_bytes": 111,
      "managed_bytes": 7, "context_bytes": 500, "rest_bytes": 20, "held_bytes": 1318})");
  expect_members(
      in_mib(found),
      R"({"peak_bytes": 468, "peak_reserved_bytes": 798, "peak_tensor_bytes": 350, "peak_pinned_bytes": 50,
      "device_bytes": 81920, "growth_bytes_per_step": null, "failures": []})");
  expect_members(found, R"({"tensors": 3, "allocations": 9})");
  expect_members(found["at_peak"][0], R"({"kind": "tensor", "count": 2})");
  EXPECT_EQ(found["at_peak"][0]["call_site"]["line"], line_of("tensor"));
  EXPECT_THAT(text(),
              HasSubstr("Memory: a peak of 468 MiB of the GPU's 80.0 GiB, 75% from " + place_of("tensor")));
  EXPECT_THAT(text("--by memory"), HasSubstr("Held by the process 1.29 GiB 100%"));
  EXPECT_THAT(text("--by memory --format csv"), HasSubstr(",tensor,367001600,2"));
  EXPECT_EQ(report("t.wwtrace --by call")["calls"][0]["peak_bytes"], 468 * kMib);
}

TEST_F(MemoryOfProgram, ASegmentFromAPoolsPluginIsPyTorchsToo) {
  expect_members(in_mib(memory("tensor=300 launch", "FAKE_TORCH_PLUGIN=1")["account"]),
                 R"({"tensor_bytes": 300, "other_bytes": 0})");
}

TEST_F(MemoryOfProgram, AShortProgramHasTheDriversFigureFromBeforeItsFrees) {
  for (const char* variable : {"", "FAKE_HOST_PIDS=1", "FAKE_NEIGHBOUR=1"})
    EXPECT_EQ(memory("plain=100 code=20 launch free", variable)["account"]["held_bytes"], 620 * kMib)
        << variable;
}

TEST_F(MemoryOfProgram, WithoutTheDriversFigureTheContextIsUnknown) {
  for (const char* variable : {"FAKE_HOST_PIDS=1 FAKE_NEIGHBOUR=1", "FAKE_MPS=1", "FAKE_FAILS=nvmlInit"})
    expect_members(in_mib(memory("plain=100", variable)["account"]),
                   R"({"other_bytes": 100, "context_bytes": null, "held_bytes": null})");
}

TEST_F(MemoryOfProgram, SeesTensorsHoweverPyTorchIsLinkedAndStillTellsItsProfiler) {
  for (const char* variable :
       {"", "LD_BIND_NOW=1", "LD_LIBRARY_PATH=" BUILD_FOLDER "/fake_cuda/now:$LD_LIBRARY_PATH"}) {
    EXPECT_EQ(output_of(fmt::format(
                  "{} warpwise run -q -o t.wwtrace --no-preload -- memory_app tensor=8 drop tensor=8 reports",
                  variable)),
              "3\n");
    expect_members(report()["memory"][0], R"({"tensors": 2, "allocations": 1, "peak_bytes": 8388608})");
  }
  expect_members(in_mib(memory("tensor=30 drop tensor=8 tensor=24", "FAKE_TORCH_ASYNC=1")["account"]),
                 R"({"tensor_bytes": 32, "other_bytes": 0, "rest_bytes": 0})");
}

TEST_F(MemoryOfProgram, AnUnknownPyTorchShowsItsPoolAndSaysSo) {
  const Json found =
      memory("tensor=8 drop tensor=9", "LD_LIBRARY_PATH=" BUILD_FOLDER "/fake_cuda/unknown:$LD_LIBRARY_PATH");
  expect_members(in_mib(found["account"]), R"({"pool_bytes": 17, "tensor_bytes": 0, "cached_bytes": 0})");
  EXPECT_THAT(text(), HasSubstr("whose contents cannot be seen"));
}

TEST_F(MemoryOfProgram, AResetFreesItsContextsMemory) {
  EXPECT_EQ(memory("plain=100 reset plain=70")["peak_bytes"], 100 * kMib);
}

TEST_F(MemoryOfProgram, ALeakIsNamedThoughItIsFreedAtTheEndAndABoundedCacheIsNone) {
  const Json found = memory("leak=125");
  EXPECT_EQ(found["growth_bytes_per_step"], 125 * kMib);
  EXPECT_EQ(found["leaks"][0]["call_site"]["line"], line_of("kept"));
  EXPECT_EQ(found["steps_until_full"], (80 * 1024 - 500 - 64 - 40 * 125) / 125);
  EXPECT_THAT(text(), HasSubstr("Memory leak " + place_of("kept") + " keeps 125 MiB more in each step"));
  for (const char* steps : {"leak=0", "cache=20", "cache=100 cache=100"})
    expect_members(memory(steps), R"({"growth_bytes_per_step": 0, "leaks": []})");
}

TEST_F(MemoryOfProgram, RunningOutLeadsTheReportWithItsCauseThoughTheProcessIsKilledAtOnce) {
  const std::array<const char*, 4> cases[] = {
      {"plain=70000 tensor=20000", "", "live_data", "Free what"},
      {"tensor=70000 drop tensor=20000", "", "fragmentation", "expandable_segments"},
      {"tensor=5000 tensor=20000", "FAKE_TORCH_LIMIT_GIB=8", "limit", "memory_fraction"},
      {"plain=5000 tensor=20000", "FAKE_OTHERS_GIB=60", "other_process", "held 60.0 GiB"}};
  for (const auto& [steps, variables, cause, words] : cases) {
    const Json failures = memory(fmt::format("leak=0 {} kill", steps), variables)["failures"];
    ASSERT_EQ(failures.size(), 1) << cause;
    expect_members(failures[0], fmt::format(R"({{"requested_bytes": {}, "fatal": true, "cause": "{}"}})",
                                            20000 * kMib, cause)
                                    .c_str());
    EXPECT_THAT(text(),
                testing::AllOf(HasSubstr("Out of memory " + place_of("tensor") + " asked for 19.5 GiB"),
                               HasSubstr(words), Not(HasSubstr("No rule fits"))));
    EXPECT_EQ(report()["findings"], Json::array());
  }
  const Json failure = memory("plain=70000 plain=20000 exit=1")["failures"][0];
  EXPECT_EQ(failure["live"][0]["bytes"], 70000 * kMib);
  EXPECT_EQ(failure["call_site"]["line"], line_of("plain"));
}

TEST_F(MemoryOfProgram, AFailureThatTheProgramSurvivesIsOnlyNoted) {
  for (const char* steps : {"plain=90000", "plain=90000 sleep=200 plain=10 launch exit=1"}) {
    EXPECT_EQ(memory(steps)["failures"][0]["fatal"], false) << steps;
    EXPECT_THAT(text(), testing::AllOf(Not(HasSubstr("Out of memory")),
                                       HasSubstr("1 allocation found no room, and the program went on")));
  }
}

TEST_F(MemoryOfProgram, AWindowKnowsWhatWasAllocatedBeforeIt) {
  const Json found =
      memory("plain=100 tensor=900 drop start tensor=30 launch stop tensor=500", "", "--capture-range");
  expect_members(in_mib(found), R"({"peak_bytes": 130, "peak_reserved_bytes": 1030})");
  EXPECT_EQ(found["tensors"], 1);
  memory("plain=100 launch plain=900 free sleep=400 plain=30 launch");
  EXPECT_EQ(report("t.wwtrace --from 200ms")["memory"][0]["peak_bytes"], 130 * kMib);
}

TEST_F(MemoryOfProgram, LostEventsMakeTheFiguresUnknown) {
  // The reset frees more at once than the queue holds, however slow the program is.
  const Json found = memory("launch small-tensors=10000 reset", "WARPWISE_BUFFER_MIB=1");
  expect_members(found, R"({"peak_bytes": null, "growth_bytes_per_step": null, "at_peak": []})");
  EXPECT_GT(report()["lost_memory_events"], 0);
  EXPECT_THAT(text(), HasSubstr("Memory: unknown, because some of its allocations and frees were lost"));
}

TEST_F(MemoryOfProgram, ACollectorsGaugesAndEachOfItsFilesKnowWhatIsLive) {
  std::istringstream files(script(R"sh(
      start_collector -o t.wwtrace --file-size 4K --total-size 1G --prometheus 127.0.0.1:0
      WARPWISE_COLLECTOR=s WARPWISE_COUNTERS=0 CUDA_INJECTION64_PATH=$LIBRARY memory_app plain=100 plain=90000 \
        tensor=30 churn=20000 meet=1 tensor=7 launch & app=$!
      has_gauges() { fetch "$(metrics_url)" >metrics && grep -q 'owner="tensors"} 31457280' metrics; }
      has_rotated() { (($(ls *.wwtrace | wc -l) > 1)); }
      reached 1; eventually has_gauges; eventually has_rotated; release 1
      wait $app; stop_collector; ls *.wwtrace)sh"));
  EXPECT_THAT(read("metrics"), testing::AllOf(HasSubstr(R"(gpu="0",owner="others"} 104857600)"),
                                              testing::ContainsRegex("memory_failures_total.*. 1\n")));
  int with_last_tensor = 0;
  for (std::string file; files >> file;) {
    for (const Json found = report(file); const Json& part : found["memory"]) {
      EXPECT_EQ(part["account"]["other_bytes"], 100 * kMib) << file;
      with_last_tensor += part["peak_tensor_bytes"] == 37 * kMib ? 1 : 0;
    }
  }
  EXPECT_GE(with_last_tensor, 1);
  EXPECT_EQ(report("*.wwtrace")["memory"][0]["tensors"], 20002);
}

TEST_F(MemoryOfProgram, IsNotRecordedInTheLightModeOrOnRequest) {
  for (const char* option : {"--light", "--no-memory"})
    EXPECT_TRUE(memory("plain=1 launch", "", option).is_null());
  EXPECT_THAT(text("--by memory"), HasSubstr("no allocations"));
}

TEST_F(MemoryOfProgram, TheGateNamesTheLineOfAHigherPeakAndOfANewLeak) {
  memory("plain=100 leak=0");
  output_of("warpwise report t.wwtrace --format json -o base.json");
  const auto causes = [&](const std::string& base) {
    std::map<std::string, std::string> failed;
    const Json comparison =
        Json::parse(shell("warpwise compare " + base + " t.wwtrace --allow-incomplete --format json").out);
    for (const Json& result : comparison["run"]) {
      if (result["outcome"] == "fail" && result["figure"].get<std::string>().ends_with("memory"))
        failed[result["figure"]] = result["cause"];
    }
    return failed;
  };
  memory("plain=104 leak=0");
  EXPECT_THAT(causes("base.json"), testing::IsEmpty());
  memory("plain=100 tensor=50 leak=0");
  EXPECT_THAT(causes("base.json"),
              testing::ElementsAre(std::pair(
                  "peak memory", "164 MiB to 214 MiB, with 50.0 MiB more from " + place_of("tensor"))));
  memory("plain=100 leak=1");
  EXPECT_EQ(causes("base.json")["leaked memory"], "0 B to 1.00 MiB a step, from " + place_of("kept"));
  auto old = nlohmann::ordered_json::parse(read("base.json"));
  old.erase("memory");
  write("old.json", old.dump());
  EXPECT_THAT(causes("old.json"), testing::IsEmpty());
  memory("leak=0 plain=90000 exit=1");
  EXPECT_EQ(causes("old.json")["out of memory"], place_of("plain") + " asked for 87.9 GiB");
}

TEST_F(MemoryOfProgram, ASlowStepHidesNoLeakAndMakesNoneOfACache) {
  for (const std::string step : {"slow-step=20", "slow-step=37", "slow-step=38"}) {
    EXPECT_EQ(memory(step + " leak=1")["growth_bytes_per_step"], kMib) << step;
    EXPECT_EQ(memory(step + " cache=25")["growth_bytes_per_step"], 0) << step;
  }
}

TEST_F(MemoryOfProgram, BudgetsHoldThePeakAndTheGrowth) {
  memory("leak=1");
  write("warpwise.toml", "max_peak_memory = \"0.5 GiB\"\nmax_growth = \"1MiB\"\n");
  EXPECT_EQ(shell("warpwise report t.wwtrace --check").status, 0);
  write("warpwise.toml", "max_peak_memory = \"100MiB\"\nmax_growth = 0\n");
  const Outcome over = shell("warpwise report t.wwtrace --check");
  EXPECT_EQ(over.status, 1);
  EXPECT_THAT(over.err, testing::AllOf(HasSubstr("104 MiB breaks max_peak_memory = 100 MiB"),
                                       HasSubstr("1.00 MiB breaks max_growth = 0 B")));
  write("warpwise.toml", "max_growth = \"much\"\n");
  expect_refusal("warpwise report t.wwtrace --check", "a size in quotes");
}

// Recordings of tests/gpu/test_memory.py on an H200.
using RecordedMemory = Command;

TEST_F(RecordedMemory, HasPyTorchsPeakAndThePlantedLeak) {
  const Json found = report("$RECORDINGS/memory/torch_leak.wwtrace")["memory"][0];
  expect_members(found,
                 R"({"peak_tensor_bytes": 178925056, "tensors": 415, "growth_bytes_per_step": 4194304})");
  expect_members(found["leaks"][0]["call_site"], R"({"function": "main", "line": 35})");
  EXPECT_NE(found["peak_stage"], "after the steps");
  std::set<Json> roles;
  for (const Json& holder : found["at_peak"]) roles.insert(holder["role"]);
  EXPECT_THAT(roles, testing::IsSupersetOf({"parameters", "backward"}));
  EXPECT_THAT(output_of("warpwise report $RECORDINGS/memory/torch_leak.wwtrace --by memory"),
              testing::ContainsRegex("AddmmBackward0 +a library +64.1 MiB"));
  EXPECT_EQ(report("$RECORDINGS/memory/cache.wwtrace")["memory"][0]["growth_bytes_per_step"], 0);
}

TEST_F(RecordedMemory, HasEachKindOfAllocation) {
  std::set<std::string> kinds;
  const Json found = report("$RECORDINGS/memory/kinds.wwtrace")["memory"][0];
  for (const Json& holder : found["at_peak"]) kinds.insert(holder["kind"]);
  EXPECT_THAT(kinds, testing::ElementsAre("array", "graph", "managed", "plain", "stream_ordered", "virtual"));
  EXPECT_LT(found["account"]["rest_bytes"], 4 << 20);
}

TEST_F(RecordedMemory, HasTheCauseAndTheLineOfEachFailure) {
  for (const auto& [name, cause, line] : {std::tuple("torch_limit", "limit", 39),
                                          {"torch_fragmentation", "fragmentation", 18},
                                          {"abort", "live_data", 97}}) {
    const Json failure =
        report(fmt::format("$RECORDINGS/memory/{}.wwtrace", name))["memory"][0]["failures"].back();
    EXPECT_EQ(failure["fatal"], true) << name;
    EXPECT_EQ(failure["cause"], cause) << name;
    EXPECT_EQ(failure["call_site"]["line"], line) << name;
  }
}

}  // namespace
}  // namespace warpwise::tests
