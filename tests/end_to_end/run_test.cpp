// How `warpwise run` treats the program and the user's files.

#include "formats/plan.h"
#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

using Running = Command;

TEST_F(Running, LeavesTheProgramItsStreamsArgumentsAndStatus) {
  const Outcome outcome =
      shell("echo in | warpwise run sh -c 'cat; echo \"$1\" $2; exit 7' - '--top 3' --help");
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "in\n--top 3 --help\n");
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("No kernel was launched"), HasSubstr("Likely causes"),
                                          HasSubstr("sh.wwtrace")));
  const std::string signals = "grep -E 'Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd";
  EXPECT_EQ(output_of("warpwise run -- sh -c \"" + signals + "\""), output_of("sh -c \"" + signals + "\""));
}

TEST_F(Running, PassesOnATerminationAndDiesAsTheProgramDid) {
  EXPECT_EQ(shell("warpwise run -o t.wwtrace -- sh -c '(kill $PPID) & exec sleep 30'").status, 143);
  EXPECT_EQ(report()["runs"][0]["exit_status"], 143);
}

TEST_F(Running, FailsAsEnvDoesAndThenReplacesNothing) {
  write("t.wwtrace", "precious");
  EXPECT_EQ(shell("warpwise run --force -o t.wwtrace -- ./absent").status, 127);
  write("text", "");
  EXPECT_EQ(shell("warpwise run -- ./text").status, 126);
  EXPECT_EQ(shell("warpwise run -o none/t.wwtrace -- touch ran").status, 125);
  EXPECT_EQ(shell("warpwise run -o /dev/full -- true").status, 125);
  expect_refusal("warpwise run -o t.wwtrace -- cat t.wwtrace", "would overwrite");
  EXPECT_EQ(output_of("ls; cat t.wwtrace"), "t.wwtrace\ntext\nprecious");
}

TEST_F(Running, NeverSharesAFileWithAnotherRun) {
  const Outcome outcome = shell("warpwise run -o t.wwtrace -- sh -c 'warpwise run -o t.wwtrace true'");
  EXPECT_EQ(outcome.status, 125);
  EXPECT_THAT(outcome.err, HasSubstr("another warpwise is writing"));
}

TEST_F(Running, TakesAllChildrenIntoOnePrivateTrace) {
  output_of("warpwise run -o t.wwtrace -- sh -c 'for n in 1 2 3 4; do fake_app launch=$n & done; wait'");
  const Json found = report();
  expect_members(found, R"({"complete": true, "launches": 10})");
  EXPECT_EQ(found["runs"][0]["processes"], 4);
  EXPECT_EQ(found["kernels"].size(), 1);
  EXPECT_EQ(output_of("stat -c %a t.wwtrace"), "600\n");
}

TEST_F(Running, RepeatsIntoOneTraceUntilARunFails) {
  output_of("warpwise run --repeat 3 -o t.wwtrace -- fake_app launch=4");
  EXPECT_EQ(report()["kernels"][0]["by_run"].size(), 3);
  EXPECT_EQ(report()["launches"], 12);
  EXPECT_EQ(shell("warpwise run --repeat 3 -o t.wwtrace -- fake_app launch=4 exit=5").status, 5);
  expect_members(report(), R"({"complete": false, "launches": 4})");
}

TEST_F(Running, ChecksAPlanAndHandsItToTheProgram) {
  write("good.toml", formats::plan_text({}));
  write("bad.toml", "[[");
  EXPECT_EQ(output_of("warpwise run -o t.wwtrace --plan good.toml -- sh -c 'cd /; cat \"$WARPWISE_PLAN\"'"),
            read("good.toml"));
  expect_refusal("warpwise run --plan bad.toml -- echo ran", "bad.toml");
  expect_refusal("warpwise run --plan good.toml --no-preload -- echo ran", "cannot be used together");
  expect_refusal("warpwise run --plan good.toml -o good.toml -- echo ran", "would overwrite");
  EXPECT_EQ(output_of("ls"), "bad.toml\ngood.toml\nt.wwtrace\n");
}

TEST_F(Running, SaysWhenCudaDidNotStart) {
  EXPECT_THAT(shell("FAKE_NO_DEVICE=1 warpwise run -- fake_app").err, HasSubstr("CUDA_ERROR_NO_DEVICE"));
}

TEST_F(Running, WorksAsTwoFilesInAFolderWithASpace) {
  output_of(
      "mkdir 'a b'; cp $(which warpwise) $LIBRARY 'a b'; 'a b/warpwise' run --light -o t.wwtrace -- fake_app "
      "launch=2");
  EXPECT_EQ(report()["launches"], 2);
}

TEST_F(Running, EveryCommandHasHelpWithAnExample) {
  for (const std::string command : {"run", "report", "compare", "occupancy", "collect"}) {
    EXPECT_THAT(output_of("warpwise " + command + " --help"), HasSubstr("Examples:\n  warpwise " + command));
    expect_refusal("warpwise " + command + " --no-such-option", "--no-such-option");
    expect_refusal("warpwise " + command, "--help");
  }
  EXPECT_EQ(output_of("warpwise --version"), "warpwise " WARPWISE_VERSION "\n");
}

}  // namespace
}  // namespace warpwise::tests
