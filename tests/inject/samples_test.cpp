// From an instruction to its line and its kind, and when to sample.

#include "inject/samples/cubin.h"
#include "inject/samples/sampling_turns.h"
#include "tests/support/property.h"
#include "tests/support/sampled_kernels.h"
#include "text/input_error.h"

namespace warpwise::inject {
namespace {

using Cubins = tests::SampledKernels;
using tests::any;

TEST_F(Cubins, GiveTheUsersLineAndTheAwaitedLoadOnEveryGeneration) {
  const std::string listed = output_of("PATH=$PATH:/usr/local/cuda/bin nvcc --list-gpu-code");
  for (const std::string architecture : {"sm_75", "sm_86", "sm_90", "sm_100", "sm_120"}) {
    if (listed.find(architecture) == std::string::npos) continue;
    SCOPED_TRACE(architecture);
    Cubin cubin(compile("-lineinfo -arch=" + architecture));
    const auto lines_of = [&](const std::string& kernel, const std::vector<uint64_t>& offsets) {
      std::set<uint32_t> lines;
      for (const uint64_t offset : offsets) {
        const SourceLine line = cubin.place_of(kernel, offset, wire::STALL_WAIT).line;
        EXPECT_EQ(line.file.path, path_of("k.cu"));
        EXPECT_EQ(line.file.bytes, read("k.cu").size());
        lines.insert(line.number);
      }
      return lines;
    };
    // The first is inside a header's atomicAdd, and the others partly in routines that have no lines.
    EXPECT_EQ(lines_of("atomics", offsets_of("atomics", wire::INSTRUCTION_ATOMIC)),
              std::set{line_of("atomics")});
    EXPECT_EQ(lines_of("doubles", offsets_of("doubles", wire::INSTRUCTION_DOUBLE)),
              std::set{line_of("doubles")});
    const std::vector<uint64_t> of_pow = offsets_of("powers", wire::INSTRUCTION_DOUBLE);
    EXPECT_EQ(lines_of("powers", {of_pow.back()}), std::set{line_of("powers")});
    EXPECT_TRUE(lines_of("conflicts", offsets_of("conflicts", wire::INSTRUCTION_SHARED))
                    .contains(line_of("conflicts")));
    EXPECT_TRUE(offsets_of("gather", wire::INSTRUCTION_SHARED).empty());

    const SamplePlace wait =
        cubin.place_of("gather", waits_for_memory("gather").at(0), wire::STALL_LONG_SCOREBOARD);
    EXPECT_EQ(wait.line.number, line_of("gather"));
    EXPECT_EQ(wait.awaited.number, line_of("gather's load"));
    EXPECT_EQ(wait.instruction, wire::INSTRUCTION_GLOBAL);
  }
}

TEST_F(Cubins, WithoutLinesStillTellInstructionsApart) {
  Cubin cubin(compile("-arch=sm_90"));
  const SamplePlace place =
      cubin.place_of("atomics", offsets_of("atomics", wire::INSTRUCTION_ATOMIC).at(0), wire::STALL_WAIT);
  EXPECT_EQ(place, (SamplePlace{wire::STALL_WAIT, wire::INSTRUCTION_ATOMIC}));
  EXPECT_EQ(cubin.place_of("absent", 0, wire::STALL_WAIT), SamplePlace{wire::STALL_WAIT});
}

TEST_F(Cubins, ThatAreDamagedAreRefusedOrRead) {
  const std::string whole = compile();
  const std::vector<binary::Section> sections = binary::sections_of(whole);
  const std::string_view table = std::ranges::find(sections, ".debug_line", &binary::Section::name)->contents;
  tests::expect_always([&] {
    std::string bytes = whole;
    for (int change = any(1, 4); change > 0; --change)
      bytes[table.data() - whole.data() + any<size_t>(0, table.size() - 1)] = static_cast<char>(any(0, 255));
    try {
      Cubin cubin(bytes);
      for (uint64_t offset = 0; offset < 8192; offset += 64) {
        const SourceLine line = cubin.place_of("powers", offset, wire::STALL_SHORT_SCOREBOARD).line;
        RC_ASSERT((line.number == 0) == line.file.path.empty());
      }
    } catch (const InputError& error) {
      RC_ASSERT(std::string(error.what()).starts_with("the cubin's line table"));
    }
  });
}

// The launch, from 1, at which a turn begins for a kernel whose counters the first launch has given.
int first_sampled_launch(uint64_t each_ns) {
  SamplingTurns turns;
  CounterHistory history;
  turns.counted(history);
  history.sets = 1;
  history.measured_ns = each_ns;
  for (int launch = 2; launch < 1000; ++launch) {
    if (turns.begins_at(history, 0, 1)) return launch;
  }
  return 0;
}

TEST(SamplingTurns, BeginOnceALoopHasTakenHalfAMillisecond) {
  EXPECT_EQ(first_sampled_launch(kMillisecond), 2);
  EXPECT_EQ(first_sampled_launch(100 * kMicrosecond), 6);
  EXPECT_EQ(first_sampled_launch(2 * kMicrosecond), 0);
}

TEST(SamplingTurns, BeginAtALongKernelsSecondLaunchWithItsCountersUnread) {
  for (const bool is_long : {false, true}) {
    SamplingTurns turns;
    CounterHistory history{.is_unread = true, .is_long = is_long, .launches = 2};
    turns.counted(history);
    EXPECT_EQ(turns.begins_at(history, 0, 1), is_long);
  }
}

TEST(SamplingTurns, WaitForARoundInWhichTheCountersTakeNothing) {
  SamplingTurns turns;
  std::array<CounterHistory, 2> kernels;
  for (CounterHistory& kernel : kernels) {
    turns.counted(kernel);
    kernel.sets = 1;
    kernel.measured_ns = kMillisecond;
  }
  EXPECT_FALSE(turns.begins_at(kernels[0], 0, 1));
  EXPECT_TRUE(turns.begins_at(kernels[1], 0, 1));
}

TEST(SamplingTurns, TakeLittleOfALongRunAndNeverCeaseToCome) {
  for (const bool has_enough : {true, false}) {
    SamplingTurns turns;
    uint64_t sampled_s = 0;
    uint64_t last_s = 0;
    for (uint64_t second = 1, is_sampling = 0; second < 3600; ++second) {
      const uint64_t at_ns = second * kSecond;
      if (turns.is_due(at_ns)) turns.began(at_ns);
      is_sampling = turns.is_due(UINT64_MAX - 1) ? 0 : 1;
      if (is_sampling == 1 && turns.is_over(at_ns, has_enough)) turns.ended(at_ns, has_enough);
      sampled_s += is_sampling;
      last_s = std::max(last_s, is_sampling * second);
    }
    EXPECT_LT(sampled_s, has_enough ? 40 : 600);
    EXPECT_GT(last_s, 2900);
  }
}

}  // namespace
}  // namespace warpwise::inject
