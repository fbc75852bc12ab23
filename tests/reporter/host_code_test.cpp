// What samples of the host say of idle time, on traces whose right figures are known.

#include "reporter/analysis/host_code.h"
#include "tests/reporter/modelled_run.h"
#include "tests/support/command.h"
#include "tests/support/property.h"

namespace warpwise::tests {
namespace {

using reporter::account::SampledHostCode;

enum PythonSite : uint8_t {
  kForwardSite = 21,
  kLoaderSite,
  kTransformSite,
  kHogSite,
  kCompilerSite,
  kAutotunerSite
};

class HostCode : public Command {
 protected:
  HostCode() {
    constexpr const char* kScript = "/src/train.py";
    run_.trace()
        .python_site(kForwardSite,
                     {{"Linear.forward", "/site-packages/torch/nn/linear.py", 5}, {"<module>", kScript, 30}})
        .python_site(kLoaderSite,
                     {{"Queue.get", "/lib/python3.12/queue.py", 9},
                      {"_BaseDataLoaderIter.__next__", "/site-packages/torch/utils/data/dataloader.py", 7},
                      {"<module>", kScript, 28}})
        .python_site(kTransformSite, {{"transform", kScript, 12}, {"<module>", kScript, 29}})
        .python_site(kHogSite, {{"hog", kScript, 3}, {"Thread.run", "/lib/python3.12/threading.py", 9}})
        .python_site(kCompilerSite,
                     {{"CatchErrorsWrapper.__call__", "/site-packages/torch/_dynamo/convert_frame.py", 2},
                      {"<module>", kScript, 30}})
        .python_site(kAutotunerSite, {{"Autotuner._bench", "/site-packages/triton/runtime/autotuner.py", 2},
                                      {"<module>", kScript, 30}});
  }

  template <typename Host>
  void steps(int count, Host host) {
    for (; count > 0; --count) {
      run_.launch(kForwardSite, 1);
      host();
    }
    run_.launch(kForwardSite, 1);
  }
  Json reported(const std::string& options = "") {
    write("t.wwtrace", run_.bytes());
    return report("t.wwtrace " + options);
  }

  ModelledRun run_;
};

TEST_F(HostCode, StatesAddUpToTheMeasuredTimeAndEachNamesItsPlace) {
  steps(40, [&] {
    run_.sampled_host_code(5, wire::HOST_LOADER, kLoaderSite);
    run_.sampled_host_code(3, wire::HOST_RUNNING, kTransformSite);
    run_.sampled_host_code(2, wire::HOST_GIL, kTransformSite, kHogSite);
    run_.sampled_host_code(1, wire::HOST_TORN, 0);
  });
  const Json time = reported()["time"][0];
  expect_members(time, R"({"host_samples": 400, "torn_host_samples": 40})");
  const auto all_ns = time["idle_by_cause"]["host_code"].get<double>();
  double sum_ns = 0;
  for (const Json& part : time["host_code_by_state"]) sum_ns += part.get<double>();
  EXPECT_EQ(sum_ns, all_ns);
  for (const auto& [state, share] : {std::pair("loader", 0.5), {"running", 0.3}, {"gil", 0.2}})
    EXPECT_NEAR(time["host_code_by_state"][state].get<double>() / all_ns, share, 0.002) << state;

  const std::string text = output_of("warpwise report t.wwtrace");
  for (const char* words :
       {"Host code, by 400 samples", "all in <module> (train.py:28)", "all in transform (train.py:12)",
        "all held by hog (train.py:3)", "40 more samples changed while being read"})
    EXPECT_THAT(text, HasSubstr(words));
}

TEST_F(HostCode, WhatTheHostDoesWhileKernelsRunIsNotBlamed) {
  for (int step = 0; step < 40; ++step) {
    run_.launch(kForwardSite, 8000);
    run_.sampled_host_code(8, wire::HOST_LOADER, kLoaderSite);
    run_.sampled_host_code(2, wire::HOST_RUNNING, kTransformSite);
  }
  const Json time = reported()["time"][0];
  EXPECT_EQ(time["host_code_by_state"], Json({{"running", time["idle_by_cause"]["host_code"]}}));
}

TEST_F(HostCode, TooFewSamplesGiveNoFigure) {
  steps(19, [&] { run_.sampled_host_code(1, wire::HOST_IO, kTransformSite); });
  expect_members(reported()["time"][0], R"({"host_samples": 19, "host_code_by_state": null})");
  EXPECT_THAT(output_of("warpwise report t.wwtrace"), Not(HasSubstr("blocked")));
}

TEST_F(HostCode, TimeWithNoSamplesIsUnknown) {
  steps(30, [&] { run_.host_code(3000); });
  steps(30, [&] { run_.sampled_host_code(1, wire::HOST_RUNNING, kTransformSite); });
  const Json states = reported()["time"][0]["host_code_by_state"];
  EXPECT_NEAR(states["unknown"], 90e6, 1e6);
  EXPECT_NEAR(states["running"], 30e6, 1e6);
}

TEST_F(HostCode, SoIsALongBreakInSampling) {
  steps(30, [&] { run_.sampled_host_code(100, wire::HOST_RUNNING, kTransformSite); });
  run_.host_code(60'000'000);
  steps(30, [&] { run_.sampled_host_code(100, wire::HOST_RUNNING, kTransformSite); });
  EXPECT_NEAR(reported()["time"][0]["host_code_by_state"]["running"], 6e9, 3e8);
}

TEST_F(HostCode, TheTreeHasIdleTimeAtTheFunctionThatRanAndLosesNone) {
  steps(40, [&] {
    run_.sampled_host_code(3, wire::HOST_RUNNING, kTransformSite);
    run_.sampled_host_code(1, wire::HOST_GC, kTransformSite);
  });
  const Json found = reported("--by call");
  std::map<std::string, double> idle_ns;
  for (const Json& call : found["calls"]) idle_ns[call["name"]] += call["idle_ns"].get<double>();
  EXPECT_NEAR(idle_ns["transform"], 160e6, 1e6);
  EXPECT_NEAR(idle_ns["(collecting garbage)"], 40e6, 1e6);
  EXPECT_EQ(idle_ns["<module>"], found["time"][0]["idle_ns"]);
  EXPECT_THAT(found["call_caveats"].dump(), HasSubstr("160 samples"));
}

TEST_F(HostCode, AdviceNamesALoaderOnlyWhereOneWasSeen) {
  steps(40, [&] { run_.sampled_host_code(5, wire::HOST_LOADER, kLoaderSite); });
  EXPECT_THAT(reported()["findings"][0]["message"],
              testing::AllOf(HasSubstr("in a data loader"), HasSubstr("num_workers")));
}

TEST_F(HostCode, AdviceNamesTheFunctionThatRan) {
  steps(40, [&] { run_.sampled_host_code(5, wire::HOST_RUNNING, kTransformSite); });
  EXPECT_THAT(reported()["findings"][0]["message"],
              testing::AllOf(HasSubstr("transform (train.py:12)"), Not(HasSubstr("oader"))));
}

TEST_F(HostCode, ASlowStepIsNamedAsCompiling) {
  const auto usual = [&] { run_.sampled_host_code(1, wire::HOST_RUNNING, kTransformSite); };
  steps(20, usual);
  run_.sampled_host_code(900, wire::HOST_COMPILE, kCompilerSite);
  steps(20, usual);
  expect_members(reported()["steps"]["slowest"][0], R"({"step": 21, "host_state": "compile"})");
  EXPECT_THAT(output_of("warpwise report t.wwtrace | tr -s ' \\n' ' '"),
              HasSubstr("mostly compiling at train.py:30"));
}

TEST_F(HostCode, AnAutotunersLaunchesAreNoSteps) {
  for (int trial = 0; trial < 2000; ++trial) {
    run_.launch(kAutotunerSite, 100, kPack);
    run_.host_code(100);
  }
  steps(29, [&] { run_.host_code(100); });
  const Json found = reported();
  EXPECT_EQ(found["steps"]["count"], 30);
  expect_members(found["kernels"][0], R"({"short_name": "solve", "autotuning": false})");
  expect_members(found["kernels"][1], R"({"short_name": "pack", "autotuning": true, "findings": []})");
}

// The program was ended after four batches of validation, and its paths have only two frames.
TEST_F(HostCode, InductorsAutotuningInARealRecordingIsNoLoop) {
  const Json found = report("$RECORDINGS/torch_compile.wwtrace");
  EXPECT_EQ(found["steps"], nullptr);
  EXPECT_EQ(found["findings"], Json::array());
  EXPECT_THAT(found["kernels"][0]["short_name"].dump(), Not(HasSubstr("FillFunctor")));
}

TEST_F(HostCode, AThreadOfXlasIsIdleForWhatThePythonThreadDoes) {
  constexpr uint32_t kXlaSite = 30;
  wire::CallStack& stack = *run_.trace().batch().records.add_sites();
  stack.set_site(kXlaSite);
  for (const char* module :
       {"/lib/libcuda.so.1", "/site-packages/jax_plugins/xla_cuda_plugin.so", "/lib/libc.so.6"})
    stack.add_frames()->set_module(module);
  for (uint64_t step = 0, now_ns = 1'000'000; step < 40; ++step, now_ns += 4'000'000) {
    run_.trace()
        .add({.configuration = kSolve,
              .start_ns = now_ns + 10,
              .duration_ns = 1000,
              .host_ns = 5,
              .thread = 9,
              .site = kXlaSite,
              .call_ns = now_ns})
        .sample({now_ns + 500'000, 3'000'000, 7, 4, 1000, wire::HOST_RUNNING, kTransformSite});
  }
  EXPECT_THAT(reported()["findings"][0]["message"], HasSubstr("all in transform (train.py:12)"));
}

TEST_F(HostCode, JaxWaitsWithNoCallAndIsAdvisedInItsOwnWordsWhateverItsEnvironmentIsCalled) {
  constexpr uint32_t kStepSite = 30;
  constexpr uint32_t kFetchSite = 31;
  run_.trace()
      .python_site(kStepSite, {{"<module>", "/src/train.py", 52}})
      .python_site(kFetchSite, {{"ArrayImpl._value", "/envs/torch/site-packages/jax/_src/array.py", 6},
                                {"<module>", "/src/train.py", 54}});
  for (int step = 0; step < 40; ++step) {
    run_.sampled_host_code(2, wire::HOST_RUNNING, kStepSite);
    run_.launch(kStepSite, 3000);
    run_.sampled_host_code(3, wire::HOST_IO, kFetchSite);
  }
  const Json found = reported();
  ASSERT_EQ(found["findings"].size(), 1);
  expect_members(found["findings"][0]["call_site"], R"({"line": 54})");
  EXPECT_THAT(found["findings"][0]["message"], HasSubstr("float(loss)"));
  // The gate compares counts of waits, so samples must add none.
  EXPECT_EQ(found["steps"]["typical"]["waits"], 0);
}

TEST_F(HostCode, StartUpIsSharedOutByItsSamplesLessTheTimeThatWarpwiseHeld) {
  run_.trace().batch().records.mutable_run_start()->set_start_ns(1'000'000);
  run_.trace().batch().records.mutable_run_end()->set_end_ns(5'000'000'000);
  run_.host_code(500'000);
  run_.sampled_host_code(2000, wire::HOST_IMPORT, kForwardSite);
  run_.sampled_host_code(1000, wire::HOST_RUNNING, kTransformSite);
  run_.call(0, wire::CALL_HELD, 300'000);
  run_.sampled_host_code(500, wire::HOST_IO, kHogSite);
  steps(10, [] {});
  const Json states = reported()["time"][0]["startup_by_state"];
  for (const auto& [state, time_ns] :
       {std::pair("unknown", 5e8), {"import", 2e9}, {"running", 1e9}, {"io", 5e8}})
    EXPECT_NEAR(states[state], time_ns, 2e6) << state;
  EXPECT_THAT(output_of("warpwise report t.wwtrace"),
              testing::ContainsRegex("Importing +2.00 s +50% +all in <module> .train.py:30."));
}

TEST_F(HostCode, NativeSamplesWithNoPlaceSayHowToGetOne) {
  for (int step = 0; step < 40; ++step) {
    run_.launch(1, 1);
    run_.sampled_host_code(3, wire::HOST_RUNNING, 0);
  }
  const Json found = reported("--by call");
  EXPECT_EQ(found["calls"][0]["idle_ns"], found["time"][0]["idle_ns"]);
  EXPECT_THAT(output_of("warpwise report t.wwtrace"), HasSubstr("--host-signals names the function"));
}

TEST_F(HostCode, GenerateIsAdvisedAStaticCache) {
  constexpr uint32_t kGenerateSite = 30;
  run_.trace().python_site(
      kGenerateSite,
      {{"Linear.forward", "/site-packages/torch/nn/linear.py", 5},
       {"GenerationMixin.generate", "/site-packages/transformers/generation/utils.py", 9},
       {"context_decorator.<locals>.decorate_context", "/site-packages/torch/utils/_contextlib.py", 2},
       {"answer", "/src/llm.py", 27}});
  run_.rename(kSolve, "_ZN2at6native3fooEv");
  for (int launch = 0; launch < 500; ++launch) {
    run_.launch(kGenerateSite, 2);
    run_.host_code(20);
  }
  EXPECT_THAT(reported()["findings"][0]["message"], HasSubstr(R"(cache_implementation="static")"));
}

TEST(HostSamples, EachInstantCountsOnceHoweverTheTimeIsCut) {
  expect_always([] {
    reporter::account::SampleLog log;
    uint64_t now_ns = 100;
    uint64_t samples = 0;
    for (uint32_t rows = any(1, 30); rows > 0; --rows) {
      const uint32_t count = any(1, 9);
      const proto::HostSample row{now_ns,    count == 1 ? 0 : any(1, 50), 7,        count,
                                  any(1, 9), wire::HOST_RUNNING,          any(1, 4)};
      log.add(row);
      samples += count;
      now_ns += row.duration_ns + any(1, 20);
    }
    SampledHostCode totals;
    for (uint64_t from_ns = 0, to_ns = 0; from_ns < now_ns; from_ns = to_ns) {
      to_ns = std::min(now_ns, from_ns + any(1, 40));
      log.add_between(7, from_ns, to_ns, {}, totals);
    }
    for (const auto& [key, weight] : totals.weights) samples -= weight.samples;
    RC_ASSERT(samples == 0U);
    RC_ASSERT(totals.covered_ns == now_ns - 100);
    const auto parts = reporter::share_out(totals);
    for (const auto& [key, time_ns] : parts) totals.covered_ns -= time_ns;
    RC_ASSERT(parts.empty() || totals.covered_ns == 0U);
  });
}

}  // namespace
}  // namespace warpwise::tests
