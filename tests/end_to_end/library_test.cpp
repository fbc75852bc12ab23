// The library with no warpwise process.

#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

using Library = Command;

TEST_F(Library, ExportsOnlyItsEntryPointsAndNeedsOnlyGlibc) {
  const std::string expected = output_of(
      R"sh((sed -nE 's/^WARPWISE_HOOK\((\w+),.*/\1/p; s/^WARPWISE_TWINS\((\w+), (\w+),.*/\1\n\1\2/p' )sh" SOURCE_FOLDER
      "/inject/hooks.def; "
      "printf '%s\\n' dlopen dlsym _exit _Exit execl execle execlp execv execve execvp execvpe "
      "fexecve InitializeInjection InitializeInjectionNvtx2 InitializeInjectionNvtxExtension "
      "__asan_default_options "
      "warpwise_is_too_late warpwise_begin_part warpwise_end_part) | sort");
  EXPECT_EQ(output_of("nm -D --defined-only -j $LIBRARY | sort"), expected);
  EXPECT_EQ(output_of("readelf -d $LIBRARY $(which warpwise) | grep NEEDED | sed -E "
                      "'/\\[(lib(c|m|dl|rt|pthread)\\.so|ld-linux)/d'"),
            "");
}

// That is what glibc keeps for each library that is loaded late and uses the initial-exec model.
TEST_F(Library, HasAtMost144BytesOfThreadLocalData) {
  EXPECT_LE(std::stoi(output_of("readelf -lW $LIBRARY | awk '$1 == \"TLS\" { print $6 }'"), nullptr, 16),
            144);
}

TEST_F(Library, TheLightModeSaysThatItCannotCountADeprecatedLaunch) {
  output_of("warpwise run -q --light -o t.wwtrace -- fake_app launch=2 deprecated");
  expect_members(report(), R"({"complete": false, "launches": 2})");
  EXPECT_THAT(report()["why_incomplete"].dump(), HasSubstr("cuLaunchGrid"));
}

TEST_F(Library, TheLightModeAsksForEachLaunchsContextOnlyIfThereCanBeSeveral) {
  const auto queries = [&](const std::string& variables, const std::string& steps) {
    return std::stoi(output_of(variables + " warpwise run -q --light -o t.wwtrace -- fake_app " + steps +
                               " launch=1000 queries"));
  };
  EXPECT_LT(queries("FAKE_ONE_GPU=1", ""), 200);
  EXPECT_GE(queries("FAKE_ONE_GPU=1", "launch=100 context"), 1000);
  EXPECT_GE(queries("", ""), 1000);
}

TEST_F(Library, ChangesNothingInAProgramThatUsesNoCuda) {
  EXPECT_EQ(output_of("LD_PRELOAD=$LIBRARY CUDA_PROFILE=1 WARPWISE_OUTPUT=t.wwtrace plain_app 2>&1"),
            output_of("plain_app"));
}

TEST_F(Library, LeavesAnotherInterposersRtldNextWorking) {
  EXPECT_THAT(output_of("LD_PRELOAD=$LIBRARY:libnext_in_line.so plain_app"), HasSubstr("uid 4242"));
  EXPECT_THAT(output_of("LD_PRELOAD=libnext_in_line.so warpwise run -- plain_app"), HasSubstr("uid 4242"));
}

TEST_F(Library, SeesAProgramThatIsLinkedToTheDriverEvenUnderAddressSanitizer) {
  for (const std::string program : {"linked_app", "sanitized_app"}) {
    output_of("ASAN_OPTIONS=detect_leaks=0 WARPWISE_LIGHT=1 WARPWISE_OUTPUT=t.wwtrace LD_PRELOAD=$LIBRARY " +
              program);
    expect_members(report(), R"({"complete": true, "mode": "light", "launches": 3})");
    output_of("ASAN_OPTIONS=detect_leaks=0 warpwise run -o t.wwtrace " + program);
    expect_members(report(), R"({"complete": true, "mode": "full", "launches": 3})");
  }
}

TEST_F(Library, WritesATraceItselfThroughEitherVariable) {
  output_of(
      "export WARPWISE_OUTPUT=a.%h.%p.wwtrace; LD_PRELOAD=$LIBRARY fake_app launch=5 && "
      "CUDA_INJECTION64_PATH=$LIBRARY fake_app launch=6");
  const Json found = report("a.$(uname -n).[0-9]*.wwtrace");
  expect_members(found, R"({"complete": true, "mode": "full", "launches": 11})");
  EXPECT_EQ(found["runs"][0]["processes"], 2);
}

TEST_F(Library, ThatCannotReachItsCollectorWarnsOnceAndWritesAFile) {
  const Outcome outcome = shell(
      "warpwise run -o t.wwtrace -- env WARPWISE_COLLECTOR=gone.socket fake_app launch=5 settle launch=5");
  EXPECT_EQ(outcome.err.find("cannot reach the collector"), outcome.err.rfind("cannot reach the collector"));
  EXPECT_THAT(outcome.err, HasSubstr("cannot reach the collector"));
  expect_members(report("t.*.wwtrace"), R"({"complete": true, "launches": 10})");
}

TEST_F(Library, NeverWritesIntoADescriptorThatTheProgramHasTakenOver) {
  script(R"(warpwise run -o t.wwtrace -- fake_app launch=5 meet=1 reuse-descriptors launch=7 & run=$!
      eventually has_launches 5 t.wwtrace; release 1; wait $run)");
  EXPECT_EQ(read("own.txt"), "");
  expect_members(report(), R"({"complete": true, "lost_launches": 0, "launches": 12})");
}

// What is left over is one launch in hundreds: a sample, a full buffer, or the fake CUPTI's own lock.
TEST_F(Library, ALaunchOfAKnownConfigurationAllocatesNothingTakesNoLockAndMakesNoSystemCall) {
  for (const std::string way : {"", "--no-preload", "--light"}) {
    const Outcome outcome = shell("warpwise run -q -o t.wwtrace " + way + " -- frugal_app");
    if (outcome.status == 77) GTEST_SKIP() << "it needs Linux 5.11, a vDSO clock, and no sanitizer";
    const Json found = Json::parse(outcome.out);
    const int launches = found["launches"];
    for (const std::string cost : {"allocations", "locks", "system_calls"}) {
      EXPECT_GT(found["control"][cost], 0) << way << cost;
      EXPECT_LT(found["known"][cost], launches / 100) << way << cost;
      EXPECT_LT(found["in_ranges"][cost], launches / 100) << way << cost;
    }
    expect_members(report(), R"({"complete": true, "lost_launches": 0, "launches": 30001})");
  }
}

TEST_F(Library, WritesTheClassicLogForEachContext) {
  EXPECT_EQ(
      output_of(
          "CUDA_PROFILE=1 LD_PRELOAD=$LIBRARY fake_app copy=8 launch=1 device=1 launch=2 >/dev/null; ls"),
      "cuda_profile_0.log\ncuda_profile_1.log\n");
  EXPECT_THAT(
      read("cuda_profile_0.log"),
      testing::MatchesRegex(
          "# CUDA_PROFILE_LOG_VERSION 2.0\n# CUDA_DEVICE 0 NVIDIA H100 80GB HBM3\n# CUDA_CONTEXT 1\n# "
          "TIMESTAMPFACTOR [0-9a-f]{16}\n"
          "method,gputime,cputime,occupancy\nmethod=\\[ memcpyHtoD ] gputime=\\[ 3.000 ] cputime=\\[ [0-9.]+ "
          "] \n"
          "method=\\[ _Z5saxpyiPf ] gputime=\\[ 50.000 ] cputime=\\[ [0-9.]+ ] occupancy=\\[ 0.500 ] \n"));
  EXPECT_THAT(read("cuda_profile_1.log"), HasSubstr("# CUDA_CONTEXT 2"));
}

TEST_F(Library, TheClassicLogFollowsItsConfigAndMatchesTheOneFromATrace) {
  write("c.cfg", "gridsize3d\nregperthread\nachievedoccupancy\nwarp_serialize\nenableonstart 0\n");
  const std::string settings = "COMPUTE_PROFILE_CSV=1 CUDA_PROFILE_CONFIG=c.cfg ";
  output_of(settings +
            "COMPUTE_PROFILE=1 COMPUTE_PROFILE_LOG=x.log WARPWISE_OUTPUT=t.wwtrace LD_PRELOAD=$LIBRARY "
            "fake_app tiny=5 start launch=2 stop tiny=5");
  EXPECT_THAT(read("x.log"),
              testing::AllOf(testing::StartsWith(
                                 "NV_Warning: Ignoring the invalid profiler config option: warp_serialize\n"),
                             testing::EndsWith(",8192,1,1,16,0.500,0.420\n"), Not(HasSubstr("tiny"))));
  EXPECT_EQ(output_of(settings + "warpwise report t.wwtrace --format cuda-profile | grep -v FACTOR"),
            output_of("grep -v FACTOR x.log"));
}

TEST_F(Library, WithoutCuptiTheClassicLogStillTimesEveryLaunch) {
  EXPECT_EQ(output_of("WARPWISE_LIGHT=1 CUDA_PROFILE=1 LD_PRELOAD=$LIBRARY fake_app launch=300 && grep -c "
                      "'gputime=. 52.000' cuda_profile_0.log"),
            "done\n300\n");
}

TEST_F(Library, ALogThatCannotBeWrittenGivesOneWarning) {
  const Outcome outcome = shell(
      "CUDA_PROFILE=1 CUDA_PROFILE_LOG=none/x.log LD_PRELOAD=$LIBRARY fake_app launch=1 settle launch=1");
  EXPECT_EQ(outcome.out, "done\n");
  EXPECT_THAT(outcome.err, testing::MatchesRegex("warpwise: cannot write [^\n]*none/x.log[^\n]*\n"));
}

}  // namespace
}  // namespace warpwise::tests
