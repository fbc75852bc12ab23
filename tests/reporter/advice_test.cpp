#include <algorithm>

#include "occupancy/obstacle.h"
#include "reporter/advice/advise.h"
#include "reporter/advice/bottleneck.h"
#include "reporter/advice/rules.h"
#include "reporter/names/origin.h"
#include "reporter/read/inputs.h"
#include "reporter/render/terminal.h"
#include "reporter/view/advice.h"
#include "reporter/view/bottleneck.h"
#include "reporter/view/report.h"
#include "tests/support/property.h"
#include "tests/support/sandbox.h"

namespace warpwise::reporter {
namespace {

using namespace tests;
using testing::Contains;
using testing::IsEmpty;

std::string advice_text(const Summary& summary) { return Terminal().draw({advice_section(summary, {})}); }

// A real recording that draws the advice with this code. Its kernel is taken to suit any block.
Summary example(const std::string& code) {
  Summary summary = read_summary({kRecordings + "advice/" + code + ".wwtrace"}, {});
  summary.configurations.front().proof = std::make_shared<ShapeProof>(ShapeProof{{{0, 1, 2}}});
  return with_advice(std::move(summary));
}

// Advises again, on the first configuration as it now is.
std::vector<std::string> codes_for(Summary& summary) {
  Configuration& changed = summary.configurations.front();
  changed.occupancy = occupancy::observe(changed.gpu->limits.value(), changed.demand(), {}).occupancy;
  advise(summary);
  std::vector<std::string> codes;
  codes.reserve(changed.findings.size());
  for (const Finding& finding : changed.findings) codes.push_back(finding.code);
  return codes;
}

struct Case {
  const char* code;
  const char* change;               // that was measured to help
  void (*silence)(Configuration&);  // a near miss, on which the rule must not speak
};

constexpr Case kCases[] = {
    {"partial-warp", "blocks of 256", [](Configuration& kernel) { kernel.block = {1000}; }},
    {"small-block", "<<<16384, 256>>>", [](Configuration& kernel) { kernel.grid = {1000}; }},
    {"odd-warps", "blocks of 256", [](Configuration& kernel) { kernel.block = {21 * 32}; }},
    {"large-block", ", 256>>>", [](Configuration& kernel) { kernel.block = {1024}; }},
    {"barrier-block", "<<<4096, 256, 4096>>>",
     [](Configuration& kernel) { kernel.counters->barrier_stalls = 0.01; }},
    {"small-grid", "<<<256, 64>>>", [](Configuration& kernel) { kernel.times.median_ns = 3000; }},
    {"tail-wave", "1056 blocks", [](Configuration& kernel) { kernel.grid->x += 10 * 1056; }},
    {"register-limit", "__launch_bounds__(256, 4)", [](Configuration& kernel) { kernel.registers = 255; }},
    {"shared-limit", "Save 2,432 bytes", [](Configuration& kernel) { kernel.grid = {132}; }},
    {"local-memory", "unroll", [](Configuration& kernel) { kernel.local_bytes = 32; }},
    {"imbalance", "<<<65536, 64>>>", [](Configuration& kernel) { kernel.counters.reset(); }},
    {"tiny-launches", "CUDA graph",
     [](Configuration& kernel) { kernel.graph_launches = kernel.times.launches; }},
};

TEST(Advice, EachRuleSpeaksOnItsExampleAndNotOnANearMiss) {
  for (const Case& rule : kCases) {
    Summary summary = example(rule.code);
    const auto& findings = summary.configurations.front().findings;
    const auto finding = std::ranges::find(findings, rule.code, &Finding::code);
    ASSERT_NE(finding, findings.end()) << rule.code;
    EXPECT_THAT(finding->change, HasSubstr(rule.change));
    rule.silence(summary.configurations.front());
    EXPECT_THAT(codes_for(summary), Not(Contains(rule.code)));
  }
}

TEST(Advice, EveryCodeHasASectionInTheManual) {
  const std::string page = read_file(SOURCE_FOLDER "/docs/advice.md");
  for (const advice::Rule& rule : advice::kRules)
    EXPECT_NE(page.find("### " + std::string(rule.code) + "\n"), std::string::npos) << rule.code;
}

TEST(Advice, IsSilentWhereItWouldMislead) {
  const std::vector<void (*)(Summary&)> reasons = {
      [](Summary& summary) { summary.configurations[0].counters->dram_throughput = 0.85; },
      [](Summary& summary) { summary.configurations[0].counters->issue_rate = 0.85; },
      [](Summary& summary) { summary.configurations[0].origin.library = "cuDNN"; },
      [](Summary& summary) { summary.configurations[0].origin.communicates = true; },
      [](Summary& summary) { summary.configurations[0].cooperative = true; },
      [](Summary& summary) { summary.weight_ns *= 200; }};
  for (const auto reason : reasons) {
    Summary summary = example("small-block");
    reason(summary);
    EXPECT_THAT(codes_for(summary), IsEmpty());
  }
}

TEST(Advice, ABottleneckIsNamedOnlyWhereTheFiguresDecide) {
  EXPECT_EQ(example("partial-warp").configurations[0].bottleneck, Bottleneck::kCompute);
  EXPECT_EQ(example("small-grid").configurations[0].bottleneck, Bottleneck::kTooFewBlocks);
  EXPECT_EQ(example("tiny-launches").configurations[0].bottleneck, Bottleneck::kLaunch);
  const std::pair<Counters, Bottleneck> cases[] = {
      {{{.dram_throughput = 0.7, .issue_rate = 0.65}}, Bottleneck::kDram},
      {{{.dram_throughput = 0.1, .issue_rate = 0.2, .tensor_throughput = 0.7}}, Bottleneck::kTensor},
      {{{.issue_rate = 0.2, .tensor_throughput = 0, .arithmetic_throughput = 0.9}}, Bottleneck::kCompute},
      {{{.dram_throughput = 0.1, .cache_throughput = 0.1, .sm_throughput = 0.9}}, Bottleneck::kUnknown},
      {{{.dram_throughput = 0.7, .wasted_accesses = 0.75}}, Bottleneck::kMemoryAccess},
      {{{.cache_throughput = 0.9, .wasted_accesses = 0.9}}, Bottleneck::kMemoryAccess},
      {{{.cache_throughput = 0.9, .wasted_accesses = 0.1}}, Bottleneck::kMemory},
      {{{.issue_rate = 0.94, .cache_throughput = 0.78, .wasted_accesses = 0.62}}, Bottleneck::kCompute},
      {{{.cache_throughput = 0.9, .atomic_throughput = 0.9}}, Bottleneck::kAtomics},
      {{{.dram_throughput = 0.1, .cache_throughput = 0.1, .sm_throughput = 0.1}}, Bottleneck::kLatency},
      {{{.dram_throughput = 0.1, .cache_throughput = 0.1, .sm_throughput = 0.1}, true}, Bottleneck::kUnknown},
      {{{.dram_throughput = 0, .cache_throughput = 0, .atomic_throughput = 0.33, .sm_throughput = 0}},
       Bottleneck::kAtomics},
      {{{.dram_throughput = 0.7, .atomic_throughput = 0.33}}, Bottleneck::kDram},
      {{{.dram_throughput = 0.1, .issue_rate = 0.1, .tensor_throughput = 0}}, Bottleneck::kUnknown}};
  for (const auto& [counters, expected] : cases) {
    Summary summary = example("small-block");
    summary.configurations[0].counters = counters;
    const bool has_advice = !codes_for(summary).empty();
    EXPECT_EQ(bottleneck_name(summary.configurations[0].bottleneck), bottleneck_name(expected));
    EXPECT_EQ(has_advice, expected == Bottleneck::kUnknown || expected == Bottleneck::kLatency)
        << bottleneck_name(expected);
  }
}

TEST(Advice, ALaunchKeepsItsSharedMemoryAndItsStream) {
  Summary summary = example("small-block");
  Configuration& kernel = summary.configurations[0];
  const auto snippet = [&] {
    codes_for(summary);
    return kernel.findings.at(0).snippet;
  };
  EXPECT_EQ(snippet(), "<<<16384, 256>>>");
  kernel.has_own_stream = true;
  EXPECT_EQ(snippet(), "<<<16384, 256, 0, stream>>>");
  kernel.dynamic_shared_bytes = 100;
  EXPECT_EQ(snippet(), "<<<16384, 256, 100, stream>>>");
  kernel.dynamic_shared_bytes = 32 * 4;
  EXPECT_EQ(snippet(), "<<<16384, 256, 1024, stream>>>");
  EXPECT_TRUE(read_summary({kRecordings + "gate/streams.0.wwtrace"}, {}).configurations[0].has_own_stream);
}

TEST(Advice, ThatAddsThreadsGivesNoLaunchAndAsksForABoundsCheck) {
  const Finding finding = example("odd-warps").configurations[0].findings.at(0);
  EXPECT_EQ(finding.snippet, "");
  EXPECT_THAT(finding.caution, HasSubstr("rounds up to more threads"));
}

TEST(Advice, OnAShapeComesWithTheCommandThatMeasuresIt) {
  EXPECT_THAT(advice_text(example("small-block")), HasSubstr("gains: warpwise tune -- "));
  EXPECT_THAT(advice_text(example("register-limit")), HasSubstr("gains: warpwise tune -- "));
  EXPECT_THAT(advice_text(example("local-memory")), Not(HasSubstr("warpwise tune")));
}

TEST(Advice, NamesAFrameworksOwnSetting) {
  Summary summary = example("small-block");
  summary.configurations[0].origin = {.framework = "Triton"};
  EXPECT_THAT(codes_for(summary), IsEmpty());
  for (const auto& [kernel, setting] :
       {std::pair("main_12_gpu", "OpenACC for 256 threads a block through vector_length(256)"),
        {"__omp_offloading_fd02_1a2b_main_l12", "through thread_limit(256)"},
        {"main$_omp_fn$0", "vector_length(256) in OpenACC, or thread_limit(8) in OpenMP"}}) {
    summary.configurations[0].origin = origin_of({.full = kernel}, {});
    codes_for(summary);
    EXPECT_THAT(finding_message(summary.configurations[0].findings.at(0)), HasSubstr(setting));
  }
}

TEST(Advice, IsWithheldWhereAFrameworkCannotFollowItOrGainsNothing) {
  for (const char* code : {"register-limit", "shared-limit", "imbalance", "local-memory", "tail-wave"}) {
    for (const char* framework : {"Triton", "Kokkos", "GCC"}) {
      Summary summary = example(code);
      summary.configurations[0].origin = {.framework = framework};
      EXPECT_THAT(codes_for(summary), IsEmpty()) << code << ' ' << framework;
    }
  }
  Summary summary = example("small-grid");
  summary.configurations[0].origin = {.framework = "Triton"};
  codes_for(summary);
  EXPECT_THAT(finding_message(summary.configurations[0].findings.at(0)), HasSubstr("Make its block size"));
}

TEST(Advice, SpreadsTheSameThreadsOnlyWhereTheirSmsAreBusy) {
  Summary summary = example("small-grid");
  Configuration& kernel = summary.configurations[0];
  for (const auto& [load, is_reshaped] : {std::pair(0.12, true), {0.02, false}}) {
    kernel.counters = Counters{{.cache_throughput = 0.01, .sm_throughput = load}};
    codes_for(summary);
    EXPECT_EQ(kernel.findings.at(0).shape.has_value(), is_reshaped) << load;
  }
}

TEST(Advice, FillsTheWarpsOfAResidentGridOnlyIfInstructionsLimitIt) {
  Summary summary = example("partial-warp");
  summary.configurations[0].grid = Dim3{1000, 1, 1};
  EXPECT_THAT(codes_for(summary), testing::Contains("partial-warp"));
  summary.configurations[0].counters = Counters{{.dram_throughput = 0, .issue_rate = 0.25}};
  EXPECT_THAT(codes_for(summary), Not(testing::Contains("partial-warp")));
}

TEST(Advice, RealCountersGiveEachExampleItsBottleneck) {
  size_t count = 0;
  for (const auto& file : std::filesystem::directory_iterator(kRecordings + "bottlenecks")) {
    Summary summary = read_summary({file.path()}, {});
    advise(summary);
    const Configuration& kernel = summary.configurations.at(0);
    const std::string name = file.path().filename();
    EXPECT_EQ(bottleneck_name(kernel.bottleneck), name.substr(0, name.find('.')));
    EXPECT_EQ(bottleneck_text(kernel).title.starts_with("double"), name.starts_with("compute.double"))
        << name;
    if (kernel.bottleneck == Bottleneck::kAtomics || kernel.bottleneck == Bottleneck::kMemoryAccess) {
      EXPECT_THAT(kernel.findings, IsEmpty()) << name;
    }
    ++count;
  }
  EXPECT_EQ(count, 15);
}

TEST(Advice, AsksForNoRewriteThatHasLittleToGain) {
  for (const auto& [blocks, median_ns, is_advised] :
       {std::tuple(16U, 200'000, true), {99U, 200'000, false}, {1U, 15'000, false}}) {
    Summary summary = example("small-grid");
    Configuration& kernel = summary.configurations[0];
    kernel.grid = Dim3{blocks, 1, 1};
    kernel.times.median_ns = median_ns;
    kernel.counters = Counters{{.cache_throughput = 0, .sm_throughput = 0}};
    EXPECT_EQ(!codes_for(summary).empty(), is_advised) << blocks;
  }
}

TEST(Advice, StallsDecideWhatTheFirstSetOfCountersLeavesOpen) {
  const Counters idle{
      {.dram_throughput = 0.1, .issue_rate = 0.3, .cache_throughput = 0.2, .sm_throughput = 0.3}, true};
  const Counters busy_cache{{.issue_rate = 0.3, .cache_throughput = 0.9, .wasted_accesses = 0}, true};
  const std::tuple<std::optional<Counters>, Stall, double, Bottleneck> cases[] = {
      {idle, Stall::kMemory, 0, Bottleneck::kLatency},
      {idle, Stall::kMemory, 0.5, Bottleneck::kMemory},
      {idle, Stall::kBarrier, 0, Bottleneck::kBarrier},
      {busy_cache, Stall::kMemory, 0, Bottleneck::kMemory},
      {busy_cache, Stall::kSharedMemory, 0, Bottleneck::kSharedMemory},
      {std::nullopt, Stall::kMemory, 0, Bottleneck::kCompute}};
  for (const auto& [counters, stall, queue_waits, expected] : cases) {
    KernelSamples samples{.count = 1000, .main = {stall}, .issue_rate = 0.7, .queue_waits = queue_waits};
    samples.stalls[static_cast<size_t>(stall)] = 0.6;
    Configuration kernel = example("small-block").configurations[0];
    kernel.counters = counters;
    kernel.samples = std::make_shared<KernelSamples>(samples);
    set_bottleneck(kernel);
    EXPECT_EQ(bottleneck_name(kernel.bottleneck), bottleneck_name(expected));
  }
}

TEST(Advice, ABusyCacheIsNamedAndNoShapeIsAdvised) {
  Summary summary = example("small-block");
  summary.configurations[0].counters =
      Counters{{.dram_throughput = 0.1, .cache_throughput = 0.9, .wasted_accesses = 0}};
  EXPECT_THAT(codes_for(summary), IsEmpty());
  EXPECT_THAT(bottleneck_text(summary.configurations[0]).reason, HasSubstr("A cache is at 90%"));
  summary.configurations[0].dynamic_shared_bytes = 1024;
  EXPECT_THAT(bottleneck_text(summary.configurations[0]).reason,
              testing::AllOf(HasSubstr("coalesced"), testing::Not(HasSubstr("little waste"))));
}

TEST(Advice, AProposedShapeIsLegalAndCoversTheSameThreads) {
  const Summary real = example("small-block");
  expect_always([&] {
    Summary summary = real;
    Configuration& kernel = summary.configurations[0];
    const Dim3 block{any(1, 64), any(1, 8) >> any(0, 3) | 1, any(1, 1)};
    const Dim3 grid{any(1, 1 << 20) >> any(0, 20) | 1, any(1, 65535) >> any(0, 16) | 1, any(1, 3)};
    kernel.block = block;
    kernel.grid = grid;
    kernel.registers = any(16, 100);
    kernel.max_threads_per_block = any(static_cast<uint32_t>(block.volume()), 1024);
    codes_for(summary);
    for (const Finding& finding : kernel.findings) {
      RC_ASSERT(finding.most_saved > 0 && finding.most_saved <= 1);
      if (!finding.shape) continue;
      const occupancy::Shape& shape = *finding.shape;
      RC_ASSERT(!occupancy::find_obstacle(*kernel.gpu->limits,
                                          {.grid = shape.grid,
                                           .block = shape.block,
                                           .registers = *kernel.registers,
                                           .kernel_max_threads = kernel.max_threads_per_block}));
      RC_ASSERT(shape.block.z == 1U && (block.y > 1 || shape.block.y == 1));
      for (size_t axis = 0; axis < 3; ++axis)
        RC_ASSERT(occupancy::extent_of(shape.grid, shape.block)[axis] >=
                  occupancy::extent_of(grid, block)[axis]);
    }
  });
}

TEST(Advice, OnResNet50IsAHandfulOfLines) {
  const std::string text =
      advice_text(with_advice(read_summary({kRecordings + "gate/resnet50.0.wwtrace"}, {})));
  EXPECT_THAT(text, testing::AllOf(HasSubstr("channels_last"), HasSubstr("torch.cuda.graph")));
  EXPECT_LE(std::ranges::count(text, '\n'), 12);
  EXPECT_THAT(advice_text(with_advice(read_summary({kRecordings + "gate/transformer.0.wwtrace"}, {}))),
              Not(HasSubstr("layout-conversion")));
}

}  // namespace
}  // namespace warpwise::reporter
