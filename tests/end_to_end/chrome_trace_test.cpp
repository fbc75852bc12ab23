// The traces of torch.profiler and JAX, with the faults that real ones have.

#include <fmt/core.h>

#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

class ChromeTraces : public Command {
 protected:
  static constexpr int64_t kStartUs = 1'700'000'000'000'000;

  void add(const char* category, const std::string& name, int64_t start_us, int64_t duration_us,
           int thread = 1, const std::string& arguments = "") {
    events_ += fmt::format(
        "{{\n \"ph\": \"X\", \"cat\": \"{}\", \"name\": \"{}\", \"pid\": {}, \"tid\": {}, \"ts\": {}, "
        "\"dur\": {}, "
        "\"args\": {{{}}}}},\n",
        category, name, pid, thread, kStartUs + start_us, duration_us, arguments);
  }
  // It is called 10 us before it starts.
  void launch(const std::string& name, int64_t start_us, int64_t duration_us, int thread = 1) {
    const std::string arguments =
        fmt::format(R"("device": 0, "stream": 7, "correlation": {})", ++correlation);
    add("cuda_runtime", "cudaLaunchKernel", start_us - 10, 4, thread, arguments);
    add("kernel", name, start_us, duration_us, 7, arguments);
  }
  void launch_ten() {
    for (int64_t index = 1; index <= 10; ++index) launch("scale", 110 * index, 100);
  }
  void save() {
    write("t.json", R"({"traceEvents": [)" + std::exchange(events_, "") +
                        R"({"ph": "i"}], "distributedInfo": {"rank": 5}})");
  }
  Json reported(const std::string& options = "") {
    save();
    return report("t.json " + options);
  }

  std::string pid = "40";
  int correlation = 0;

 private:
  std::string events_;
};

TEST_F(ChromeTraces, ANameThatIsNotJsonLosesOnlyItsEvent) {
  for (const char* name :
       {R"({"width": 3}(7): build)", R"(C:\path)", "a\ttab", "a\nline", R"(ends in \)", R"(x"})"}) {
    add("python_function", name, 0, 5);
    launch_ten();
    add("cpu_op", name, 2000, 5);
    const Json found = reported();
    expect_members(found, R"({"complete": true, "launches": 10, "gpu_ns": 1000000})");
    EXPECT_EQ(found["time"][0]["rank"], 5) << name;
    EXPECT_THAT(found["notes"].dump(), HasSubstr("2 functions, operators or ranges are left out")) << name;
  }
  launch(R"(a "kernel")", 0, 5);
  launch_ten();
  expect_members(reported(), R"({"complete": false, "launches": 10})");
}

TEST_F(ChromeTraces, WorkWithAnImpossibleTimeIsCountedButUntimed) {
  launch_ten();
  add("kernel", "scale", -kStartUs, 0, 7);
  Json found = reported();
  expect_members(found, R"({"complete": true, "launches": 11})");
  expect_members(found["time"][0], R"({"kernel_ns": 1000000, "idle_ns": 90000})");
  EXPECT_THAT(found["notes"].dump(), HasSubstr("a time of zero"));
  launch("endless", 50, 3'000'000);
  launch_ten();
  found = reported();
  EXPECT_EQ(found["time"][0]["kernel_ns"], 1000000);
  EXPECT_THAT(found["notes"].dump(), HasSubstr("covers several later launches"));
  launch("followed_early", 50, 200);
  launch_ten();
  EXPECT_THAT(reported()["notes"].dump(), Not(HasSubstr("untimed")));
}

TEST_F(ChromeTraces, NoThreadIsBlamedForATimeInWhichUntimedWorkMayHaveRun) {
  launch("scale", 100, 100);
  const std::string arguments = fmt::format(R"("stream": 7, "device": 0, "correlation": {})", ++correlation);
  add("cuda_runtime", "cudaLaunchKernel", 250, 4, 1, arguments);
  add("kernel", "scale", -kStartUs, 0, 7, arguments);
  launch("scale", 1000, 100);
  launch("scale", 2000, 100);
  expect_members(reported()["time"][0]["idle_by_cause"], R"({"unknown": 750000, "host_code": 940000})");
}

TEST_F(ChromeTraces, ALaunchCallWithNoKernelIsCountedUnlessItIsCaptured) {
  const auto call = [&](const char* name, int64_t start_us) {
    add("cuda_runtime", name, start_us, 4, 1, fmt::format(R"("correlation": {})", ++correlation));
  };
  const auto reported_with = [&](const std::function<void()>& more) {
    launch("scale", 100, 100);
    launch("scale", 1000, 100);
    more();
    return reported();
  };
  Json found = reported_with([&] { call("cudaLaunchKernel", 250), call("cudaLaunchKernelExC", 300); });
  EXPECT_THAT(found["why_incomplete"].dump(), HasSubstr("has no kernel for 2 launch calls"));
  expect_members(found["time"][0]["idle_by_cause"], R"({"unknown": 750000, "host_code": 50000})");
  found = reported_with([&] { call("cudaLaunchKernel", 1200); });
  EXPECT_EQ(found["complete"], true);
  EXPECT_THAT(found["notes"].dump(), HasSubstr("has no kernel for 1 launch call at its start or end"));
  found = reported_with([&] {
    call("cudaStreamBeginCapture", 240), call("cudaLaunchKernel", 250), call("cudaStreamEndCapture", 260);
  });
  EXPECT_THAT(found.dump(), Not(HasSubstr("has no kernel")));
}

TEST_F(ChromeTraces, InductorsAutotunerIsKnownByItsRelativePath) {
  add("python_function", "torch/_inductor/runtime/triton_heuristics.py(9): autotune_to_one_config", 0, 2000);
  launch_ten();
  EXPECT_EQ(reported()["kernels"][0]["autotuning"], true);
}

TEST_F(ChromeTraces, OneOrTwoMarkedStepsAreTheStepsAndNotTheirLayers) {
  for (const int64_t steps : {1, 2}) {
    for (int64_t step = 0; step < steps; ++step) {
      add("user_annotation", fmt::format("ProfilerStep#{}", step), 4000 * step, 3990);
      for (int64_t layer = 0; layer < 12; ++layer) {
        launch("attend", 4000 * step + 300 * layer + 20, 140);
        launch("mix", 4000 * step + 300 * layer + 170, 140);
      }
    }
    const Json found = reported()["steps"];
    EXPECT_EQ(found["count"], steps);
    EXPECT_GT(found["median_ns"], 3'500'000);
  }
}

TEST_F(ChromeTraces, OneMarkedStepGetsTheAdviceOfALoop) {
  add("user_annotation", "ProfilerStep#6", 0, 1100);
  for (int64_t index = 1; index <= 100; ++index) launch("tiny", 10 * index + 10, 2);
  EXPECT_THAT(reported()["findings"].dump(), HasSubstr("launch-bound"));
}

TEST_F(ChromeTraces, TheBackwardThreadsWorkIsInItsCallersRange) {
  add("user_annotation", "backward", 0, 900);
  add("cpu_op", "autograd::engine::evaluate_function: MmBackward0", 10, 100, 2);
  launch("gradient", 50, 300, 2);
  add("cpu_op", "aten::pin_memory", 400, 100, 3);
  launch("of_a_loader", 450, 20, 3);
  save();
  EXPECT_THAT(
      output_of("warpwise report t.json --by range"),
      testing::AllOf(testing::ContainsRegex("backward +300 us"), testing::ContainsRegex("range. +20.0 us")));
}

TEST_F(ChromeTraces, MergedRanksAreToldApart) {
  for (const int64_t rank : {0, 1, 2, 3}) {
    pid = fmt::format(R"("[TP0{0}] 400{0}")", rank);
    correlation = 0;
    launch("layer", 100, rank == 2 ? 1000 : 500);
    launch("void vllm::cross_device_reduce_1stage<half, 4>()", rank == 2 ? 1100 : 600, rank == 2 ? 20 : 520);
  }
  const Json ranks = reported("--by rank")["ranks"];
  ASSERT_EQ(ranks.size(), 4);
  expect_members(ranks[2], R"({"rank": 2, "pid": 4002, "compute_ns": 1000000, "communication_ns": 20000})");
  expect_members(ranks[3], R"({"compute_ns": 500000, "communication_ns": 520000})");
}

TEST_F(ChromeTraces, OfRocmAreRefusedByName) {
  add("cuda_runtime", "hipMalloc", 0, 5);
  launch_ten();
  save();
  expect_refusal("warpwise report t.json", "ROCm");
}

TEST_F(ChromeTraces, OfJaxHaveKernelsAndCopies) {
  write("jax.json", R"({"traceEvents": [
      {"ph": "X", "pid": 701, "tid": 3, "ts": 5, "dur": 70, "name": "Execute", "args": {}},
      {"ph": "X", "pid": 701, "tid": 3, "ts": 10, "dur": 7, "name": "add_fusion", "args": {"correlation_id": "1", "device_id": "1"}},
      {"ph": "X", "pid": 2, "tid": 14, "ts": 20, "dur": 8, "name": "add_fusion", "args": {"correlation_id": "1",
       "kernel_details": "regs:16 static_shared:8 dynamic_shared:4 grid:8192,2,1 block:128,1,1 occ_pct:100"}},
      {"ph": "X", "pid": 2, "tid": 15, "ts": 30, "dur": 2, "name": "MemcpyD2H", "args": {"correlation_id": "2",
       "memcpy_details": "kind_src:device kind_dst:pinned size:64 dest:0 async:1"}}]})");
  const Json found = report("jax.json");
  expect_members(found, R"({"tool": "XLA's profiler", "launches": 1, "gpu_ns": 8000})");
  expect_members(found["kernels"][0], R"({"grid": [8192, 2, 1], "registers": 16, "shared_bytes": 12})");
  expect_members(found["transfers"][0], R"({"kind": "device to host", "bytes": 64})");
  EXPECT_EQ(found["time"][0]["ordinal"], 1);
}

}  // namespace
}  // namespace warpwise::tests
