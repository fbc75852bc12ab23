// No command destroys a file, leaves a part of one, or reads one twice.

#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

using Files = Command;

TEST_F(Files, OnlyAnEmptyFileOrOneOfTheSameKindIsReplaced) {
  for (const std::string command : {"warpwise run -q", "warpwise tune"}) {
    write("main.cu", "int main() {}");
    expect_refusal(command + " -o main.cu -- echo ran", "--force");
    EXPECT_EQ(read("main.cu"), "int main() {}");
    output_of(command + " --force -o main.cu -- true");
    output_of(command + " -o main.cu -- true");
    EXPECT_NE(read("main.cu"), "int main() {}");
    output_of(": >empty; " + command + " -o empty -- true");
  }
  write("main.cu", "int main() {}");
  output_of("WARPWISE_OUTPUT=main.cu LD_PRELOAD=$LIBRARY fake_app launch=1");
  EXPECT_EQ(read("main.cu"), "int main() {}");
  EXPECT_EQ(report("main.2.cu")["launches"], 1);
}

TEST_F(Files, EachOutputReplacesItsOwnKindAndNoOther) {
  record("", "push=1 launch=5 pop");
  output_of(
      "cp " SOURCE_FOLDER
      "/tests/fuzz/inputs/import/{torch.json,nsys.sqlite,nvprof.csv,ncu_raw.csv} .; gzip -k torch.json");
  write("k.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k()\n{\nret;\n}\n");
  write("notes.md", "# Notes\n");
  const std::pair<const char*, std::vector<const char*>> commands[] = {
      {"report t.wwtrace",
       {"text", "json", "csv", "markdown", "html", "perfetto", "folded", "pprof", "cuda-profile", "bencher",
        "github-benchmark"}},
      {"report t.wwtrace --by range", {"text", "csv"}},
      {"report t.wwtrace --by call", {"text", "csv"}},
      {"report t.wwtrace --by module", {"csv"}},
      {"compare t.wwtrace t.wwtrace", {"text", "json", "markdown", "html", "junit"}},
      {"inspect k.ptx", {"text", "json", "cuda"}},
      {"occupancy --gpu h100", {"text", "json", "csv"}},
      {"occupancy --gpu h100 --sweep registers", {"text", "json", "csv"}},
      {"doctor", {"text", "json"}}};
  for (const auto& [words, formats] : commands) {
    for (const char* format : formats) {
      const std::string command = std::string("warpwise ") + words + " --format " + format + " -o ";
      for (const char* other :
           {"torch.json", "torch.json.gz", "nsys.sqlite", "nvprof.csv", "ncu_raw.csv", "notes.md"})
        expect_refusal(command + other, "--force");
      output_of("cp notes.md out");
      output_of(command + "out --force");
      EXPECT_NE(read("out"), "# Notes\n");
      output_of(command + "out");
    }
  }
  output_of("warpwise occupancy --list -o list; warpwise occupancy --list -o list");
}

TEST_F(Files, ABaselineOfAnyReleaseGivesWayOnlyToAnotherBaseline) {
  const Json sorted = record("", "launch=5");
  write("sorted.json", sorted.dump(4));
  output_of("cp $RECORDINGS/format-1/baseline.json .");
  for (const std::string name : {"sorted.json", "baseline.json"}) {
    expect_refusal("warpwise report t.wwtrace --format text -o " + name, "is not a text report");
    expect_refusal("warpwise compare t.wwtrace t.wwtrace --format json -o " + name, "is not a comparison");
    output_of("warpwise report t.wwtrace --format json -o " + name);
  }
  EXPECT_THAT(output_of("echo first >log; warpwise report t.wwtrace -o /dev/stdout >>log; cat log"),
              testing::StartsWith("first\nfake_app"));
}

TEST_F(Files, NoSourceFileIsLostToTheKeptCodeOrToALog) {
  output_of("mkdir kept; echo mine >kept/rule-1.cu; echo mine >x.log");
  expect_refusal("warpwise tune --keep kept -- echo ran", "rule-1.cu exists and is not");
  output_of("warpwise tune --keep kept --force -- true");
  output_of("CUDA_PROFILE=1 CUDA_PROFILE_LOG=x.log LD_PRELOAD=$LIBRARY fake_app launch=1");
  EXPECT_EQ(read("x.log"), "mine\n");
  EXPECT_EQ(report("x.*.log")["launches"], 1);
}

TEST_F(Files, ACollectorReplacesAnotherKindOnlyIfForced) {
  write("c.wwtrace", "mine");
  expect_refusal("warpwise collect --socket s -o c.wwtrace", "--force");
  script(R"(warpwise collect --socket s -o c.wwtrace --force 2>messages & collector=$!
      eventually grep -qs collecting messages; (joined launch=3); kill $collector; wait $collector)");
  EXPECT_EQ(output_of("ls *.wwtrace"), "c.wwtrace\n");
  EXPECT_EQ(report("c.wwtrace")["launches"], 3);
}

TEST_F(Files, APlanIsPrivateWhateverItReplaces) {
  EXPECT_EQ(output_of("umask 0; touch old; ln -s linked link; for name in new old link; do "
                      "warpwise tune -o $name -- true; done; stat -c %a new old linked"),
            "600\n600\n600\n");
}

TEST_F(Files, ATraceIsPrivateWhateverItReplaces) {
  EXPECT_EQ(output_of("touch a b; chmod 644 a b; warpwise run -q -o a -- true; "
                      "WARPWISE_OUTPUT=b LD_PRELOAD=$LIBRARY fake_app >/dev/null; stat -c %a a b"),
            "600\n600\n");
}

TEST_F(Files, AnOutputPastTheSizeLimitLeavesTheOldOneAndNothingElse) {
  write("old.html", "old");
  output_of("ln -s old.html link");
  for (const std::string name : {"old.html", "link"})
    expect_refusal(
        "ulimit -f 4; warpwise report $RECORDED/vector_add.wwtrace --format html --force -o " + name,
        "File too large");
  EXPECT_EQ(output_of("ls; cat old.html"), "link\nold.html\nold");
}

TEST_F(Files, LackOfMemoryIsAnErrorAndLeavesNothing) {
  record("", "grids=20000");
  size_t refused = 0;
  for (int mib = 30; mib <= 150; mib += 20) {
    const Outcome outcome = shell("rm -f out; ulimit -v " + std::to_string(mib << 10) +
                                  "; warpwise report t.wwtrace --format json -o out");
    EXPECT_THAT(outcome.status, testing::AnyOf(0, 2)) << outcome.err;
    EXPECT_EQ(output_of("ls"), outcome.status == 0 ? "out\nt.wwtrace\n" : "t.wwtrace\n");
    refused += outcome.err == "warpwise: out of memory\n" ? 1 : 0;
  }
  EXPECT_GT(refused, 0);
}

TEST_F(Files, ATraceIsNeverCountedTwice) {
  record("", "launch=5");
  output_of("cp t.wwtrace copy; ln t.wwtrace link; head -c -4 t.wwtrace >cut");
  for (const std::string other : {"t.wwtrace", "link", "copy", "cut"}) {
    for (const std::string command : {"report", "report --runs", "compare --base t.wwtrace --new"})
      expect_refusal(std::string("warpwise ").append(command).append(" t.wwtrace ").append(other), "twice");
  }
}

TEST_F(Files, ADashIsTheStandardInput) {
  const Json clean = record("", "launch=5");
  EXPECT_EQ(json_of("cat t.wwtrace | warpwise report -"), clean);
  EXPECT_EQ(json_of("cat t.wwtrace | warpwise report - --from 0.000000001s")["launches"], 4);
  output_of("cat t.wwtrace | warpwise compare t.wwtrace -");
  output_of("echo 'threshold = 0.1' | warpwise compare t.wwtrace t.wwtrace --config -");
  expect_refusal("warpwise report - -", "only once");
  expect_refusal("warpwise report /bin/sh", "warpwise run -- /bin/sh");
}

TEST_F(Files, EachRepeatReadsTheSameInputFile) {
  write("in", "launch=5\n");
  output_of("warpwise run -q --repeat 3 -o t.wwtrace -- xargs fake_app <in");
  EXPECT_EQ(report()["launches"], 15);
  EXPECT_THAT(shell("cat in | warpwise run -q --repeat 2 -- true").err, HasSubstr("stdin is a pipe"));
}

TEST_F(Files, AnOptionBeatsAnInheritedSetting) {
  EXPECT_EQ(record("--counters", "launch=1", "WARPWISE_LIGHT=1")["mode"], "full");
  EXPECT_EQ(record("--no-preload", "launch=1", "WARPWISE_LIGHT=1")["launches"], 1);
  EXPECT_EQ(record("--counter-budget 1s", "launch=1", "WARPWISE_COUNTERS=0")["kernels"][0]["achieved_source"],
            "measured");
  const std::string old =
      "LD_PRELOAD='/old/libwarpwise.so libm.so.6' CUDA_INJECTION64_PATH=/old/libwarpwise.so ";
  EXPECT_EQ(output_of(old + "warpwise run -q -- printenv LD_PRELOAD CUDA_INJECTION64_PATH"),
            output_of("echo libm.so.6:$(realpath $LIBRARY); realpath $LIBRARY"));
}

}  // namespace
}  // namespace warpwise::tests
