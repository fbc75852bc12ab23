// A launch to paste needs a proof from the kernel's own binary.

#include "tests/support/changed_trace.h"
#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

class ProvedAdvice : public Command {
 protected:
  // The real recording of a kernel with small blocks, as if its program were the file app.o.
  void SetUp() override {
    Command::SetUp();
    const auto rename_program = [&](proto::Batch& batch) {
      for (wire::CallStack& stack : *batch.records.mutable_call_stacks()) {
        for (wire::Frame& frame : *stack.mutable_frames()) {
          if (frame.module().ends_with("/advice")) frame.set_module(path_of("app.o"));
        }
      }
    };
    write("t.wwtrace", changed_trace(kRecordings + "advice/small-block.wwtrace", rename_program));
  }

  Json finding() { return report()["kernels"][0]["findings"][0]; }
  Json finding_with(const std::string& item) {
    const std::string name = report()["kernels"][0]["mangled_name"];
    write("app.cu", "extern \"C\" __global__ void " + name + "(float* data) { data[" + item + "] += 1; }");
    output_of("PATH=$PATH:/usr/local/cuda/bin nvcc -c -arch=sm_90 app.cu");
    return finding();
  }
};

TEST_F(ProvedAdvice, GivesTheLaunchOfAKernelThatAnyBlockSuits) {
  EXPECT_EQ(finding_with("blockIdx.x * blockDim.x + threadIdx.x")["snippet"], "<<<16384, 256>>>");
}

TEST_F(ProvedAdvice, TellsAKernelWithABlockForEachItemToChangeFirst) {
  const Json found = finding_with("blockIdx.x * 32 + threadIdx.x");
  EXPECT_TRUE(found["snippet"].is_null());
  EXPECT_THAT(found["message"].dump(),
              testing::AllOf(HasSubstr("Change the code"), HasSubstr("other than as blockIdx.x * blockDim.x"),
                             Not(HasSubstr("<<<"))));
}

TEST_F(ProvedAdvice, GivesNoLaunchIfTheProgramIsMissingOrDamaged) {
  for (const std::string step : {"true", "mkfifo app.o", "rm app.o; printf '\\177ELF' > app.o"}) {
    output_of(step);
    EXPECT_TRUE(finding()["snippet"].is_null()) << step;
    EXPECT_THAT(finding()["message"].dump(), HasSubstr("First check that the code")) << step;
  }
}

}  // namespace
}  // namespace warpwise::tests
