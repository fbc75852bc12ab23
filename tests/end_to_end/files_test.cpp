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

TEST_F(Files, ATraceIsPrivateWhateverItReplaces) {
  EXPECT_EQ(output_of("touch a b; chmod 644 a b; warpwise run -q -o a -- true; "
                      "WARPWISE_OUTPUT=b LD_PRELOAD=$LIBRARY fake_app >/dev/null; stat -c %a a b"),
            "600\n600\n");
}

TEST_F(Files, AnOutputPastTheSizeLimitLeavesTheOldOneAndNothingElse) {
  write("old.html", "old");
  output_of("ln -s old.html link");
  for (const std::string name : {"old.html", "link"})
    expect_refusal("ulimit -f 4; warpwise report $RECORDED/vector_add.wwtrace --format html -o " + name,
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
