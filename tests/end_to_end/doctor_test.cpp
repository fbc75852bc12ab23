#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

using Doctor = Command;

TEST_F(Doctor, PassesEveryCheckOnASoundMachineAndLeavesNothingBehind) {
  const Json found = json_of(
      "FAKE_SAMPLES='0 wait 1' CUDA_PROFILE=1 WARPWISE_DELAY=100 TMPDIR=$PWD "
      "warpwise doctor --strict");
  EXPECT_EQ(found["ok"], true);
  EXPECT_EQ(found["checks"].size(), 8);
  EXPECT_THAT(found["checks"].dump(), testing::AllOf(HasSubstr("for CUDA 13.0"), HasSubstr("libcupti.so.13"),
                                                     HasSubstr("H100 80GB HBM3 (compute capability 9.0)")));
  EXPECT_EQ(output_of("ls"), "");
}

TEST_F(Doctor, NamesEachFaultWithItsFix) {
  write("libcuda.so.1", "not a library");
  const std::array<const char*, 5> cases[] = {
      {"LD_LIBRARY_PATH=$PWD", "driver", "failed", "libcuda.so.1", "Install the NVIDIA driver"},
      {"FAKE_NO_DEVICE=1", "gpus", "failed", "CUDA_ERROR_NO_DEVICE", "CUDA_VISIBLE_DEVICES"},
      {"FAKE_FAILS=cuModuleLoadData FAKE_FAILS_FROM=2", "gpus", "warning", "cuModuleLoadData", "nvidia-smi"},
      {"WARPWISE_CUPTI=/none.so", "cupti", "warning", "cannot be loaded", "Install the CUPTI"},
      {"FAKE_OLD_DRIVER=1 WARPWISE_CUPTI=libcupti.so.13", "cupti", "warning", "for CUDA 12",
       "Install the CUPTI"},
      {"FAKE_FAILS=cuptiActivityFlushAll", "cupti", "failed", "last records", "WARPWISE_CUPTI"},
      {"FAKE_COUNTERS_DENIED=1", "counters", "warning", "no permission",
       "NVreg_RestrictProfilingToAdminUsers=0"},
      {"FAKE_OLD_CUPTI=1 WARPWISE_CUPTI=libold_cupti.so", "counters", "warning", "12.6", "Install the CUPTI"},
      {"FAKE_COUNTERS_DENIED=1", "samples", "warning", "no permission", "Run as root"},
      {"", "samples", "warning", "gave none", "older than the GPU"},
      {"FAKE_FAILS=cuFuncGetName", "light mode", "failed", "0 of 2", "12.3"},
      {"FAKE_NEIGHBOUR=1", "counters", "warning", "another process used the GPU", "nvidia-smi"},
      {"FAKE_COUNTERS_BUSY=1", "other profilers", "warning", "holds the counters", "dcgmi"},
      {"FAKE_FAILS=cuptiSubscribe", "other profilers", "warning", "holds CUPTI",
       "outside the other profiler"},
      {"CUDA_INJECTION64_PATH=/rival.so", "other profilers", "warning", "/rival.so", "unset"}};
  for (const auto& [variables, name, status, detail, fix] : cases) {
    const Json found = json_of(std::string(variables) + " warpwise doctor");
    std::map<std::string, Json> checks;
    for (const Json& check : found["checks"]) checks[check["name"]] = check;
    EXPECT_EQ(found["ok"], false) << variables;
    EXPECT_EQ(checks[name]["status"], status) << variables;
    EXPECT_THAT(checks[name]["detail"].dump(), HasSubstr(detail)) << variables;
    EXPECT_THAT(checks[name]["fix"].dump(), HasSubstr(fix)) << variables;
  }
}

TEST_F(Doctor, SkipsWhatItCannotTryAndFailsOnlyOnRequest) {
  EXPECT_THAT(
      output_of("cp $(which warpwise) .; ./warpwise doctor"),
      testing::AllOf(testing::ContainsRegex("failed +library +cannot find libwarpwise.so[^\n]*\n +Fix: "),
                     testing::ContainsRegex("skipped +counters")));
  EXPECT_EQ(shell("./warpwise doctor --strict").status, 1);
  EXPECT_THAT(output_of("warpwise doctor --help"), Not(HasSubstr("probe")));
  expect_refusal("warpwise doctor --format html", "text, json");
}

}  // namespace
}  // namespace warpwise::tests
