// What reports make of samples inside kernels, from real recordings.

#include "tests/support/changed_trace.h"
#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

class SampledRecordings : public Command {
 protected:
  Json costliest(const std::string& name) {
    return report("$RECORDINGS/samples/" + name + ".wwtrace")["kernels"][0];
  }

  // Writes t.wwtrace: the graph's recording, with each record of samples changed.
  void write_changed(const std::function<void(wire::KernelSamples&)>& change) {
    const auto change_samples = [&](proto::Batch& batch) {
      for (wire::KernelSamples& samples : *batch.records.mutable_kernel_samples()) change(samples);
    };
    write("t.wwtrace", changed_trace(kRecordings + "samples/gather_in_graph.wwtrace", change_samples));
  }
};

TEST_F(SampledRecordings, NameEachKernelsLineAndRemedy) {
  const std::tuple<const char*, int, const char*, const char*> cases[] = {
      {"doubles", 13, "arithmetic", "lower precision"},
      {"conflicts", 37, "shared_memory", "bank conflicts, starting at hot_line_kernels.cuh:37"},
      {"atomics", 47, "memory", "a block first, starting at hot_line_kernels.cuh:42"},
      {"barrier", 54, "barrier", "between barriers"},
      {"gather_in_graph", 26, "memory", "starting at hot_line_kernels.cuh:25"},
      {"triton_and_nvrtc", 4, "issue", "fewer instructions"}};
  for (const auto& [name, line, stall, remedy] : cases) {
    const Json kernel = costliest(name);
    EXPECT_EQ(kernel["source_lines"][0]["line"], line) << name;
    EXPECT_EQ(kernel["source_lines"][0]["stall"], stall) << name;
    EXPECT_THAT(kernel["bottleneck_reason"].dump(), HasSubstr(remedy));
  }
  expect_members(costliest("gather_in_graph"), R"({"bottleneck": "memory", "bottleneck_is_sampled": true})");
}

// Nsight Compute calls it compute-bound too, and gives that line 75%.
TEST_F(SampledRecordings, ADoubleInAKernelOfFloatsOutweighsABusyCache) {
  const Json kernel = costliest("radar");
  EXPECT_EQ(kernel["bottleneck"], "compute");
  EXPECT_NEAR(kernel["source_lines"][0]["share"], 0.75, 0.02);
  EXPECT_EQ(kernel["findings"][0]["code"], "double-precision");
  EXPECT_THAT(kernel["findings"][0]["message"].dump(), HasSubstr("radar.cu:39"));
  EXPECT_LT(kernel["findings"][0]["max_saving"], kernel["source_lines"][0]["share"]);
}

TEST_F(SampledRecordings, AKernelWithNoSharedMemoryIsNotToldToPadIt) {
  EXPECT_THAT(output_of("warpwise report $RECORDINGS/bottlenecks/memory-access.records.wwtrace"),
              testing::AllOf(HasSubstr("wasteful access"), Not(HasSubstr("shared arrays"))));
}

TEST_F(SampledRecordings, AddUpOverFiles) {
  const int once = costliest("conflicts")["samples"];
  const Json both = report("$RECORDINGS/samples/barrier.wwtrace $RECORDINGS/samples/conflicts.wwtrace");
  EXPECT_EQ(kernel_of(both, "conflicts")["samples"], once);
  EXPECT_EQ(kernel_of(both, "conflicts")["source_lines"], costliest("conflicts")["source_lines"]);
}

TEST_F(SampledRecordings, ThatContradictThemselvesAreNotShown) {
  const std::pair<std::function<void(wire::KernelSamples&)>, const char*> faults[] = {
      {[](wire::KernelSamples& samples) { samples.add_line(1); }, "different lengths"},
      {[](wire::KernelSamples& samples) { samples.set_awaited_file(0, 99); }, "impossible samples"}};
  for (const auto& [change, reason] : faults) {
    write_changed(change);
    const Outcome outcome = shell("warpwise report t.wwtrace");
    EXPECT_THAT(outcome.out + outcome.err,
                testing::AllOf(HasSubstr(reason), Not(HasSubstr("Inside kernels"))));
  }
}

TEST_F(SampledRecordings, ShowSourceAsTextAndNoOtherKindOfFile) {
  std::string source = "\xef\xbb\xbf";
  for (int line = 1; line <= 30; ++line) source += "\t</script>\x1b[31m" + std::to_string(line) + "\r\n";
  for (const std::string name : {"k.cu", "secret.key"}) {
    write(name, source);
    output_of("touch -d 2020-01-01 " + name);
    write_changed([&](wire::KernelSamples& samples) {
      for (wire::SourceFile& file : *samples.mutable_files()) {
        file.Clear();
        file.set_path(name);
      }
    });
    const std::string text = output_of("warpwise report t.wwtrace --kernel gather");
    EXPECT_EQ(text.find("</script>?[31m26 ") != std::string::npos, name == "k.cu") << text;
    EXPECT_THAT(output_of("warpwise report t.wwtrace --format html"), Not(HasSubstr("</script>?")));
  }
}

}  // namespace
}  // namespace warpwise::tests
