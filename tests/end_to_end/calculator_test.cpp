#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

class Calculator : public Command {
 protected:
  void expect(const std::string& options, const char* members) {
    expect_members(json_of("warpwise occupancy " + options), members);
  }
};

TEST_F(Calculator, AnswersForOneSmAndForTheWholeGpu) {
  expect("--cc 8.6 --block 256 --registers 40",
         R"({"blocks_per_sm": 6, "warps_per_sm": 48, "occupancy": 1.0, "limiters": ["warps", "registers"],
                                                    "waves": null, "estimated_achieved_occupancy": null})");
  expect("--gpu 'tesla c870' --block 192 --registers 20 --grid 80",
         R"({"blocks_per_sm": 2, "occupancy": 0.5, "resident_blocks": 32, "waves": 2.5, "tail_blocks": 16})");
  expect("--gpu G84 --block 16x16 --registers 10", R"({"resident_threads": 3072})");
  expect("--cc sm_90a --sms 2 --block 16,16 --shared 48K",
         R"({"resident_blocks": 8, "limiters": ["shared"]})");
}

TEST_F(Calculator, SaysWhatItAssumesAndWhatWouldHelp) {
  EXPECT_THAT(output_of("warpwise occupancy --gpu a100"),
              testing::AllOf(HasSubstr("(assumed"), HasSubstr("256 threads in 8 warps (suggested)")));
  EXPECT_THAT(output_of("warpwise occupancy --gpu h100 --block 256 --registers 48"),
              HasSubstr("at 40 registers: 75%"));
}

TEST_F(Calculator, LaysOutAProblemWithinTheGpusLimits) {
  expect("--gpu h100 --problem 1920x1080", R"({"block": [32, 8, 1], "grid": [60, 135, 1]})");
  expect("--gpu h100 --problem 1,000,000 --shared-per-thread 8",
         R"({"block": [256, 1, 1], "grid": [3907, 1, 1], "shared_bytes": 2048})");
  expect("--gpu c2075 --registers 16 --problem 30000000",
         R"({"block": [512, 1, 1], "needs_grid_stride": false})");
  expect("--gpu c2075 --problem 3000000000", R"({"grid": [65535, 1, 1], "needs_grid_stride": true})");
  expect("--gpu h100 --problem 4096", R"({"block": [32, 1, 1], "next_steps": []})");
}

TEST_F(Calculator, GivesTheReasonThatALaunchCannotRun) {
  expect("--cc 86 --block 2048",
         R"({"blocks_per_sm": 0, "reason": "2048 threads a block, and the limit is 1024"})");
  EXPECT_THAT(output_of("warpwise occupancy --cc 86 --block 2048"), Not(HasSubstr("no limit")));
  expect("--cc 86 --block 1x1x128",
         R"({"blocks_per_sm": 0, "reason": "128 threads in the block's z, and the limit is 64"})");
  EXPECT_THAT(output_of("warpwise occupancy --cc 86 --block 1024 --registers 128"),
              HasSubstr("Cannot run 131072 registers a block"));
}

TEST_F(Calculator, SweepsEachResource) {
  const std::string command = "warpwise occupancy --cc 9.0 --block 256 --registers 40 --sweep ";
  EXPECT_THAT(output_of(command + "registers"), testing::ContainsRegex("33-40 +6 +75% +#{30} +<- 40"));
  EXPECT_THAT(output_of(command + "block --format csv"), HasSubstr("\n32,32,32,0.5\n"));
  EXPECT_THAT(output_of(command + "shared --format csv"), testing::EndsWith("\n232448,1,8,0.125\n"));
}

TEST_F(Calculator, RefusesBadInputByName) {
  expect_refusal("warpwise occupancy --gpu h101", "H100");
  expect_refusal("warpwise occupancy --cc 4.2", "12.1");
  expect_refusal("warpwise occupancy --cc 86 --block 0", "--block");
  expect_refusal("warpwise occupancy --cc 86 --problem 512,512", "comma");
  expect_refusal("warpwise occupancy --cc 86 --registers=-1", "--registers");
}

}  // namespace
}  // namespace warpwise::tests
