// Reports and the gate on servers and jobs of many ranks: communication, early starts, windows and batches.

#include <bitset>

#include "reporter/analysis/analyses.h"
#include "tests/reporter/trace_builder.h"
#include "tests/support/command.h"
#include "tests/support/property.h"

namespace warpwise::tests {
namespace {

constexpr uint64_t kMicrosecondNs = 1000;

class Servers : public Command {
 protected:
  // Each step is `solve` on one stream, and another kernel on a second, each at its microsecond of the step.
  struct Loop {
    uint64_t steps = 40;
    uint64_t solve_us = 600;
    TestKernel other = kAllReduce;
    uint64_t other_at_us = 0;
    uint64_t other_us = 400;
    uint64_t packs = 0;  // short launches more
    bool is_window = false;
  };
  void write_loop(const std::string& name, const Loop& loop) {
    TraceBuilder trace;
    trace.process(1).batch().records.mutable_process()->set_is_cut_by_clock(loop.is_window);
    const uint64_t busy_us = std::max(loop.solve_us, loop.other_at_us + loop.other_us);
    for (uint64_t step = 0; step < loop.steps; ++step) {
      const uint64_t start_ns = (1000 + step * (busy_us + 10)) * kMicrosecondNs;
      trace.add({kSolve, start_ns, loop.solve_us * kMicrosecondNs, 7});
      trace.add(
          {loop.other, start_ns + 1 + loop.other_at_us * kMicrosecondNs, loop.other_us * kMicrosecondNs, 8});
      for (uint64_t pack = 1; pack <= loop.packs; ++pack)
        trace.add({kPack, start_ns + (busy_us + pack) * kMicrosecondNs, 500, 7});
    }
    write(name, trace.ends().bytes());
  }
  Outcome compare(const Loop& base, const Loop& changed) {
    write_loop("base.wwtrace", base);
    write_loop("t.wwtrace", changed);
    const Outcome of_traces = shell("warpwise compare base.wwtrace t.wwtrace");
    output_of("for side in base t; do warpwise report $side.wwtrace --format json -o $side.json; done");
    EXPECT_EQ(shell("warpwise compare base.json t.json").out, of_traces.out);
    return of_traces;
  }
};

TEST(Communication, IsExposedInEachInstantWithNoOtherKernel) {
  expect_always([] {
    TraceBuilder trace;
    trace.process(1);
    std::bitset<2000> computes;
    std::bitset<2000> communicates;
    for (uint64_t stream = 1, start_ns = 1; stream <= 20; ++stream, start_ns += any(0, 60)) {
      const proto::Launch launch{any(0, 1) == 0 ? kSolve : kAllReduce, start_ns, any<uint64_t>(1, 100),
                                 stream};
      trace.add(launch);
      for (uint64_t at_ns = start_ns; at_ns < start_ns + launch.duration_ns; ++at_ns)
        (launch.configuration == kSolve ? computes : communicates).set(at_ns);
    }
    reporter::Analyses analyses(std::make_shared<reporter::Shared>(), {});
    analyses.add(trace.batch());
    const reporter::Communication found = analyses.snapshot().times.at(0).parts.value().communication;
    RC_ASSERT(found.all_ns == communicates.count());
    RC_ASSERT(found.exposed_ns == (communicates & ~computes).count());
  });
}

TEST_F(Servers, ExposedCommunicationIsARowOfTheAccount) {
  write_loop("t.wwtrace", {.other_at_us = 500});
  const Json time = report()["time"][0];
  expect_members(
      time, R"({"kernel_ns": 36000040, "communication_ns": 16000000, "exposed_communication_ns": 12000040})");
  EXPECT_EQ(time["steps"]["typical"]["exposed_communication_ns"], 300001);
  EXPECT_THAT(output_of("warpwise report t.wwtrace"),
              testing::ContainsRegex(
                  "Kernels +24.0 ms +66%\nExposed communication +12.0 ms +33% +other kernels overlap 25% "));
  write_loop("t.wwtrace", {});
  expect_members(report()["time"][0], R"({"communication_ns": 16000000, "exposed_communication_ns": 0})");
}

TEST_F(Servers, RealRanksOfNcclHaveTheirStepsAndTheirCommunication) {
  for (const std::string way : {"eager", "graph"}) {
    const Json found = report("$RECORDINGS/servers/nccl_" + way + ".wwtrace");
    ASSERT_EQ(found["time"].size(), 2) << way;
    for (const Json& rank : found["time"]) {
      EXPECT_GE(rank["steps"]["count"], 20) << way;
      EXPECT_GT(rank["exposed_communication_ns"].get<double>(), 0.9 * rank["kernel_ns"].get<double>()) << way;
    }
  }
}

TEST_F(Servers, TheConfigurationNamesMoreCollectives) {
  write_loop("t.wwtrace", {.other = kPack, .other_at_us = 600});
  EXPECT_EQ(report()["time"][0]["communication_ns"], 0);
  write("warpwise.toml", "collectives = ['^pack$']");
  EXPECT_EQ(report()["time"][0]["exposed_communication_ns"], 16'000'000);
  EXPECT_EQ(report("t.wwtrace --by rank")["ranks"][0]["communication_ns"], 16'000'000);
  write("warpwise.toml", "\ncollectives = 'pack'");
  expect_refusal("warpwise report t.wwtrace", "warpwise.toml, line 2");
  EXPECT_THAT(output_of("warpwise run -o r.wwtrace -- touch ran 2>&1; ls ran 2>&1; true"),
              testing::AllOf(HasSubstr("warpwise.toml, line 2"), HasSubstr("No such file")));
  write("own.toml", "collectives = ['^saxpy']");
  EXPECT_THAT(output_of("warpwise run --config own.toml -o r.wwtrace -- fake_app launch=9 2>&1"),
              HasSubstr("Exposed communication"));
}

TEST_F(Servers, TheGateTellsLostOverlapFromLongerCommunication) {
  const Outcome lost = compare({}, {.other_at_us = 600});
  EXPECT_EQ(lost.status, 1);
  EXPECT_THAT(lost.out, HasSubstr("for lost overlap, with 400 us more"));
  EXPECT_THAT(compare({}, {.other_us = 900}).out, HasSubstr("in longer communication"));
  EXPECT_THAT(compare({}, {.solve_us = 900}).out, HasSubstr("step: most of all in kernels"));
}

TEST_F(Servers, AKernelThatStartsEarlyHasOnlyTheTimeThatItAdds) {
  const std::string sides =
      "$RECORDINGS/servers/dependent_off.wwtrace $RECORDINGS/servers/dependent_on.wwtrace";
  EXPECT_EQ(shell("warpwise compare " + sides).status, 0);
  const Json found = report("$RECORDINGS/servers/dependent_on.wwtrace");
  EXPECT_LT(kernel_of(found, "tail")["median_ns"], 4000);
  EXPECT_THAT(kernel_of(found, "tail")["findings"], testing::IsEmpty());
  EXPECT_EQ(found["gpu_ns"], found["time"][0]["kernel_ns"]);
  EXPECT_THAT(found["notes"].dump(), HasSubstr("dependent launch"));
}

TEST_F(Servers, AFasterServerPassesThoughItsWindowHasMoreLaunches) {
  const std::string before = " $RECORDINGS/servers/server_before.wwtrace";
  const std::string faster = " $RECORDINGS/servers/server_faster.wwtrace";
  const Json found = json_of("warpwise compare --strict" + before + faster);
  EXPECT_NEAR(found["kernels"][0]["ratio"], 0.8, 0.005);
  EXPECT_EQ(shell("warpwise compare" + faster + before).status, 1);
}

TEST_F(Servers, WindowsOfAnyLengthAreComparedByTheirSteps) {
  for (const uint64_t steps : {23, 41, 300}) {
    EXPECT_EQ(compare({.packs = 1}, {.steps = steps, .packs = 1, .is_window = true}).status, 0) << steps;
    EXPECT_EQ(compare({}, {.steps = steps, .solve_us = 700, .is_window = true}).status, 1) << steps;
    EXPECT_THAT(compare({.packs = 1}, {.steps = steps, .packs = 2, .is_window = true}).out,
                HasSubstr("launches 40 to 80 for the same work"));
  }
}

TEST_F(Servers, MoreStepsInAWholeRunFailAndFewerHideNoSlowerKernel) {
  EXPECT_EQ(compare({}, {.steps = 50, .solve_us = 480, .other_us = 320}).status, 1);
  EXPECT_EQ(compare({}, {.steps = 32, .solve_us = 750, .other_us = 500}).status, 1);
  EXPECT_EQ(compare({}, {.steps = 30}).status, 0);
}

TEST_F(Servers, EachPieceOfABatchIsACopy) {
  const Json found = record("", "launch=1 copy=4096 copy=4096", "FAKE_BATCHES_OF_8=1");
  expect_members(found["transfers"][0], R"({"count": 16, "bytes": 8192})");
  EXPECT_EQ(found["time"][0]["costs"][0]["count"], 16);
}

TEST_F(Servers, LongNamesThatDifferOnlyInTheMiddleStayApart) {
  TraceBuilder trace;
  trace.process(1).launches(kSolve, 5).launches(kPack, 5);
  for (const auto& [index, middle] : {std::pair(0, "Causal"), {1, "SlidingCausal"}})
    trace.batch().records.mutable_kernels(index)->set_mangled_name(
        std::string("fmhaSm100aKernel_QkvBfloat16H128PagedKv") + middle +
        "P32VarSeqQ128Kv128PersistentContext");
  write("t.wwtrace", trace.ends().bytes());
  EXPECT_THAT(
      output_of("warpwise report t.wwtrace"),
      testing::AllOf(HasSubstr("fmhaSm100aKernel.. [Causal]"), HasSubstr("fmhaSm100aKernel.. [Sliding]")));
}

}  // namespace
}  // namespace warpwise::tests
