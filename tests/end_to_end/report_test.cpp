// `warpwise report` on real recordings and logs.

#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

class Report : public Command {
 protected:
  // Checks the lines that a page shows after each command for which `output_for` gives something, and counts
  // them.
  static int check_page(const std::string& path,
                        const std::function<std::optional<std::string>(const std::string&)>& output_for) {
    std::istringstream page(read_file(SOURCE_FOLDER "/" + path));
    std::optional<std::string> output;
    int checked = 0;
    for (std::string line; std::getline(page, line);) {
      if (line.starts_with("$ ") || line == "```") {
        output = output_for(line);
      } else if (output && line != "...") {
        EXPECT_THAT(*output, HasSubstr(line + "\n"));
        ++checked;
      }
    }
    return checked;
  }
};

TEST_F(Report, IsWhatTheReadmeShows) {
  const std::string text = output_of("warpwise report $RECORDINGS/resnet50_training.wwtrace");
  EXPECT_GT(check_page("README.md",
                       [&](const std::string& line) {
                         return line.starts_with("$ warpwise run") ? std::optional(text) : std::nullopt;
                       }),
            10);
}

TEST_F(Report, PutsRejectedLaunchesBeforeTheKernels) {
  const std::string text = output_of("warpwise report $RECORDED/vector_add.wwtrace");
  EXPECT_LT(text.find("Rejected by CUDA"), text.find("Kernel "));
}

TEST_F(Report, IsWhatTheWalkThroughShows) {
  output_of(
      "cp $RECORDINGS/time/copy-overlap.wwtrace slow.wwtrace; cp $RECORDINGS/time/copy-overlap.fixed.wwtrace "
      "fixed.wwtrace");
  EXPECT_GT(check_page("docs/walk-through.md",
                       [&](const std::string& line) {
                         const bool reads =
                             line.starts_with("$ warpwise report") || line.starts_with("$ warpwise compare");
                         return reads ? std::optional(shell(line.substr(2)).out) : std::nullopt;
                       }),
            30);
}

TEST_F(Report, OfResNet50FitsOneScreen) {
  EXPECT_EQ(output_of("warpwise report $RECORDINGS/resnet50_step.wwtrace | awk 'length > 120 || NR > 36'"),
            "");
  const Json found = report("$RECORDINGS/resnet50_step.wwtrace");
  EXPECT_EQ(found["launches"], 833);
  EXPECT_EQ(found["kernels"].size(), 190);
}

TEST_F(Report, OpensEveryReleasedFormat) {
  const Json full = report("$RECORDINGS/format-1/full.wwtrace");
  expect_members(full, R"({"complete": true, "mode": "full", "launches": 415})");
  expect_members(kernel_of(full, "with_memory"), R"({"local_bytes": 256, "achieved_source": "measured"})");
  EXPECT_EQ(full["rejected"].size(), 5);
  expect_members(report("$RECORDINGS/format-1/light.wwtrace"),
                 R"({"complete": true, "mode": "light", "launches": 300})");
  output_of(
      "warpwise compare $RECORDINGS/format-1/baseline.json $RECORDINGS/gate/gate_none.8.wwtrace --strict");
}

TEST_F(Report, ReadsACutTraceAndRefusesWhatIsNoTrace) {
  output_of("head -c -5 $RECORDED/vector_add.wwtrace > t.wwtrace");
  expect_members(report(), R"({"complete": false, "launches": 40})");
  EXPECT_THAT(shell("warpwise report t.wwtrace --format csv").err, HasSubstr("incomplete"));
  expect_refusal("printf '\\x89WWTRACE\\x02\\0\\0\\0' | warpwise report /dev/stdin", "newer warpwise");
  expect_refusal("printf '\\x89PNG' | warpwise report /dev/stdin", "not a warpwise trace");
  expect_refusal("echo hello > a; warpwise report a", "neither a warpwise trace nor");
  expect_refusal("touch b; warpwise report b", "empty");
  expect_refusal("warpwise report absent", "No such file");
  expect_refusal("warpwise report t.wwtrace ./t.wwtrace", "twice");
}

TEST_F(Report, FiltersSortsAndCuts) {
  const std::string trace = "$RECORDINGS/gate/gate_none.0.wwtrace ";
  EXPECT_EQ(report(trace + "--kernel '^(edge|copy)$'")["kernels"].size(), 2);
  const Json first = report(trace + "--sort registers --top 1");
  EXPECT_EQ(first["kernels"][0]["short_name"], "filter");
  EXPECT_EQ(first["omitted_kernels"], 4);
  const int early = report(trace + "--to 30ms")["launches"];
  const int late = report(trace + "--from 0.03")["launches"];
  EXPECT_TRUE(early > 0 && late > 0 && early + late == 500) << early << ' ' << late;
  EXPECT_EQ(output_of("warpwise report --format csv " + trace + "| wc -l"), "6\n");
  expect_refusal("warpwise report --kernel '(' " + trace, "not a regular expression");
  expect_refusal("warpwise report --top 0 " + trace, "whole number");
}

TEST_F(Report, LeadsWithTheTableThatIsAskedForAndHasItAsCsv) {
  const std::string command = "warpwise report $RECORDINGS/servers/three_ddp_steps.wwtrace --by ";
  for (const auto& [by, heading] : {std::pair("line", "\nLine "), {"call", "\nCall "}}) {
    const std::string text = output_of(command + by);
    EXPECT_LT(text.find(heading), text.find("Where the time went")) << by;
  }
  EXPECT_THAT(output_of(command + "line --format csv"),
              testing::ContainsRegex("^file,line,function,module,called,launches,.*/ranks.py,8,<module>,"));
  EXPECT_THAT(output_of(command + "rank --format csv"),
              testing::ContainsRegex("^rank,host,pid,complete,launches,.*\n1,vm,[0-9]+,true,35,"));
}

TEST_F(Report, TakesItsFormatFromTheEndingOfItsOutput) {
  output_of("cp $RECORDINGS/gate/gate_none.0.wwtrace t.wwtrace");
  for (const auto& [command, name, start] : {std::tuple("report", "a.HTML", "<!"),
                                             {"report", "a.json", "{"},
                                             {"report", "a.xml", "build/"},
                                             {"report --format csv", "b.json", "name,"},
                                             {"compare t.wwtrace", "b.xml", "<?xml"}}) {
    output_of(std::string("warpwise ") + command + " t.wwtrace -o " + name);
    EXPECT_THAT(read(name), testing::StartsWith(start)) << command << ' ' << name;
  }
}

TEST_F(Report, BlamesNoFaultOfTheProgramForAnEmptyWindow) {
  EXPECT_THAT(
      output_of("warpwise report $RECORDINGS/gate/gate_none.0.wwtrace --from 60"),
      testing::AllOf(HasSubstr("No kernel was launched in that time"), Not(HasSubstr("Likely causes"))));
}

TEST_F(Report, FoldsEndlessGridsIntoRanges) {
  const Json found = record("--light", "grids=1023");
  EXPECT_EQ(found["kernels"].size(), 10);
  EXPECT_EQ(found["launches"], 1023);
  expect_members(found["kernels"][0]["grid_range"],
                 R"({"grids": 512, "min_blocks": 512, "max_blocks": 1023})");
}

TEST_F(Report, NeverOverwritesItsInputOrLeavesHalfAFile) {
  output_of(
      "cp $RECORDED/stencil.wwtrace t.wwtrace; cp t.wwtrace u.wwtrace; echo old > out; echo junk > bad");
  expect_refusal("warpwise report t.wwtrace -o t.wwtrace", "overwrite");
  expect_refusal("warpwise report t.wwtrace -o u.wwtrace", "is not a text report");
  expect_refusal("warpwise report bad --force -o out", "cannot read");
  expect_refusal("warpwise report t.wwtrace -o /dev/full", "cannot write");
  EXPECT_EQ(read("out"), "old\n");
}

TEST_F(Report, NeverOverwritesAFileThatAnOptionReads) {
  write("c", "# kept\n");
  output_of("cp $RECORDED/stencil.wwtrace t");
  expect_refusal("warpwise report t --format cuda-profile --log-config c -o c", "would overwrite an input");
  expect_refusal("warpwise report t --check --config c -o c", "would overwrite an input");
  expect_refusal("warpwise compare t t --config c -o c", "would overwrite an input");
  EXPECT_EQ(read("c"), "# kept\n");
}

TEST_F(Report, AnEmptyComputeProfileVariableDoesNotHideTheOlderSpelling) {
  EXPECT_THAT(output_of("COMPUTE_PROFILE_CSV= CUDA_PROFILE_CSV=True  "
                        "warpwise report $RECORDED/stencil.wwtrace --format cuda-profile"),
              HasSubstr("# CUDA_PROFILE_CSV 1"));
}

TEST_F(Report, UsesColourOnlyOnATerminalThatWantsIt) {
  if (shell("script -V").status != 0) GTEST_SKIP() << "script(1) is absent";
  const std::string on_terminal =
      " TERM=xterm script -qec \"warpwise report $RECORDED/stencil.wwtrace\" /dev/null";
  EXPECT_THAT(output_of("NO_COLOR=" + on_terminal), HasSubstr("\x1b[1m"));
  EXPECT_THAT(output_of("NO_COLOR=1" + on_terminal), Not(HasSubstr("\x1b")));
}

TEST_F(Report, KeepsAHostileNameAsText) {
  write("a.log", "method,gputime,cputime,occupancy\n=1+<b>|`x`\x1b[2J\xff,5,1,0.5\n");
  write("b.log", "method,gputime,cputime,occupancy\n=1+<b>|`x`\x1b[2J\xff,5,1,0.25\n");
  EXPECT_THAT(output_of("warpwise report a.log"), HasSubstr("=1+<b>|`x`?[2J?"));
  EXPECT_THAT(output_of("warpwise report a.log --format csv"), HasSubstr("\n'=1+"));
  EXPECT_EQ(report("a.log")["kernels"].size(), 1);
  EXPECT_THAT(shell("warpwise compare a.log b.log --format markdown").out,
              HasSubstr("=1+&#60;b&#62;&#124;&#96;x&#96;?"));
  EXPECT_THAT(shell("warpwise compare a.log b.log --format junit").out,
              HasSubstr("name=\"=1+&#60;b&#62;|`x`?[2J?\""));
}

TEST_F(Report, AsAPageIsSmallAndLetsNoNameEndItsData) {
  EXPECT_LT(output_of("warpwise report $RECORDINGS/gate/resnet50.0.wwtrace --format html").size(), 500'000);
  write("a.log", "method,gputime,cputime,occupancy\n</script><!--{{data}},5,1,0.5\n");
  for (const char* command : {"report a.log", "compare a.log a.log"}) {
    const std::string page = output_of(std::string("warpwise ") + command + " --format html");
    EXPECT_THAT(page, HasSubstr(R"("name":"\u003c/script>\u003c!--{{data}}")"));
    EXPECT_THAT(page, Not(HasSubstr("<!--")));
  }
  expect_refusal("warpwise report a.log --plan a.toml", "--format html only");
  expect_refusal("warpwise report a.log --plan a.toml --format html", "a.toml");
}

TEST_F(Report, ShowsASectionAlikeInTextMarkdownAndThePage) {
  const std::string reason = report("$RECORDED/vector_add.wwtrace")["rejected"][0]["reason"];
  ASSERT_NE(reason, "");
  for (const char* format : {"text", "markdown", "html"}) {
    const std::string shown =
        output_of(std::string("warpwise report $RECORDED/vector_add.wwtrace --format ") + format);
    EXPECT_THAT(shown, HasSubstr("Rejected by CUDA")) << format;
    EXPECT_THAT(shown, HasSubstr(reason)) << format;
  }
}

TEST_F(Report, EachJsonDocumentNamesItsKind) {
  output_of("cp $RECORDED/stencil.wwtrace t.wwtrace");
  for (const auto& [command, kind] : {std::pair("report t.wwtrace", "report"),
                                      {"compare t.wwtrace t.wwtrace", "comparison"},
                                      {"occupancy --gpu H100 --block 256 --registers 32", "occupancy"},
                                      {"doctor", "doctor"}}) {
    EXPECT_EQ(Json::parse(shell(std::string("warpwise ") + command + " --format json").out)["kind"], kind);
  }
}

TEST_F(Report, OfALogLeavesWhatItLacksNullAndAdvisesOnTheRest) {
  write("a.log", "method,gputime,cputime,occupancy\nlow,5.5,1,0.25\nhigh,4,1,0.75\n");
  const Json found = report("a.log");
  expect_members(
      kernel_of(found, "low"),
      R"({"total_ns": 5500, "grid": null, "registers": null, "local_bytes": null, "achieved_occupancy": null, "achieved_source": null})");
  EXPECT_EQ(kernel_of(found, "low")["findings"][0]["code"], "low-occupancy");
  EXPECT_TRUE(kernel_of(found, "high")["findings"].empty());
  expect_refusal("warpwise report a.log --from 1", "gpustarttimestamp");
}

TEST_F(Report, ReadsEveryRowOfRealClassicLogs) {
  if (!std::filesystem::exists(kReferenceData)) GTEST_SKIP() << "the reference data is absent";
  for (const auto& file : std::filesystem::directory_iterator(kReferenceData + "cuda-profile-logs")) {
    if (file.path().extension() != ".log") continue;
    const Json found = report(file.path());
    int rows = found["launches"];
    for (const Json& transfers : found["transfers"]) rows += transfers["count"].get<int>();
    EXPECT_EQ(std::to_string(rows) + "\n",
              shell("grep -cvE '^(#|NV_|method,|$)' " + file.path().string()).out)
        << file;
    EXPECT_EQ(found["complete"], true) << file;
  }
}

TEST_F(Report, GivesTheJsonOfBenchmarkServices) {
  const std::string command = "warpwise report $RECORDED/stencil.wwtrace --format ";
  const Json total = report("$RECORDED/stencil.wwtrace")["gpu_ns"];
  EXPECT_EQ(Json::parse(output_of(command + "bencher"))["total GPU time"]["latency"]["value"], total);
  EXPECT_EQ(Json::parse(output_of(command + "github-benchmark"))[1],
            Json({{"name", "total GPU time"}, {"unit", "ns"}, {"value", total}}));
}

TEST_F(Report, ADirectiveThatGccCompiledIsAdvisedInItsOwnWords) {
  EXPECT_THAT(report("$RECORDINGS/gcc_openmp.wwtrace")["findings"].dump(),
              testing::AllOf(HasSubstr("omp target data"), Not(HasSubstr("cudaMallocHost"))));
}

TEST_F(Report, NamesARealHostFunctionAndRealNativeCode) {
  const Json finding = report("$RECORDINGS/host_function.wwtrace")["findings"][0];
  EXPECT_EQ(finding["code"], "host-function");
  EXPECT_EQ(finding["call_site"]["line"], 156);
  EXPECT_EQ(
      report(
          "$RECORDINGS/native_samples.wwtrace")["time"][0]["host_hotspots"]["running"]["place"]["function"],
      "host_work");
}

}  // namespace
}  // namespace warpwise::tests
