// What may be assumed of a kernel's arguments, and at which other launches that still holds.

#include "tests/support/property.h"
#include "tests/tuner/random_row_kernel.h"
#include "tests/tuner/small_kernels.h"

namespace warpwise::tests {
namespace {

namespace recompile = tuner::recompile;

bool holds_for(const formats::Specialisation& made_for, const OfferedLaunch& launch) {
  return made_for.new_grid(launch.original.grid, launch.original.block) &&
         conditions_hold(
             made_for,
             [&](formats::ArgumentPlace place) { return value_at(launch.arguments, place).value(); },
             [&](uint64_t address) { return launch.allocation_at(address); });
}

TEST(Assumptions, RestrictOnlyWhatNoOtherThreadOrPointerCanReach) {
  const OfferedLaunch launch = launch_with({argument_of(kIn), argument_of(kOut), argument_of(8)});
  for (const auto& [more, expected] : std::vector<std::pair<std::string, std::string>>{
           {"", "in out "},
           {"bar.sync 0;", "in "},
           {"bar.warp.sync -1;", "in "},
           {"shfl.sync.bfly.b32 r, r, 1, 31, -1;", "in "},
           {"membar.gl;", "in "},
           {"red.global.add.u32 [out], 1;", "in "},
           {"st.volatile.global.u32 [out], r;", "in "},
           {"ld.volatile.global.u32 r, [out];", ""},
           {"atom.global.add.u32 i, [out], 0; st.global.u32 [out], i;", ""},
           {"ld.global.u64 t, [in]; ld.u32 r, [t];", ""},
           {"ld.global.u64 t, [in]; st.u32 [t], r;", ""},
           {"ld.global.u64 t, [in]; add.s64 t, t, out; st.u32 [t], r;", ""}}) {
    std::string found;
    for (const auto& pointer :
         with_all_facts(kernel_with("ld.global.u32 r, [in]; st.global.u32 [out], r;" + more), launch)
             .pointers)
      found += !pointer.is_restrict ? "" : pointer.place.argument == 0 ? "in " : "out ";
    EXPECT_EQ(found, expected) << more;
  }
}

TEST(Assumptions, AKernelPollsOnlyWhereABranchFollowsFromAnOrderedLoad) {
  const std::string wait = "setp.eq.u32 p, r, 0; @p bra again;";
  for (const auto& [body, expected] : std::vector<std::pair<std::string, std::string>>{
           {"ld.volatile.global.u32 r, [in]; add.u32 r, r, 1; st.volatile.global.u32 [in], r;", ""},
           {"ld.global.u32 r, [in];" + wait, ""},
           {"ld.volatile.global.u32 i, [in]; add.u32 r, i, 1;" + wait, "in "},
           {"atom.global.add.u32 r, [out], 0;" + wait, "out "},
           {"membar.sys; ld.global.u32 r, [in];" + wait, "in "},
           {".shared .u32 word; ld.volatile.global.u32 r, [in]; st.shared.u32 [word], r;", "in "},
           {"ld.global.u64 t, [in]; ld.volatile.u32 r, [t];" + wait, "anywhere"}}) {
    const tuner::Recompilable kernel = kernel_with("again: " + body);
    std::string found = kernel.accesses.polls_unknown ? "anywhere" : "";
    for (const auto& [place, use] : kernel.accesses.addresses)
      found += !use.may_be_polled ? "" : place.argument == 0 ? "in " : "out ";
    EXPECT_EQ(found, expected) << body;
    EXPECT_EQ(kernel.accesses.polls, !expected.empty()) << body;
  }
}

TEST(Assumptions, AnAccessThatDependsOnTheBlockIsNotSureInCodeForAnyBlock) {
  const auto kernel = kernel_with(
      "ld.global.u32 r, [in]; setp.lt.u32 p, size, 32; @p ret; mad.wide.u32 t, size, 4, out; st.global.u32 "
      "[t], r;");
  const OfferedLaunch launch = launch_with({argument_of(kIn), argument_of(kOut), argument_of(8)});
  for (const uint32_t any_block_up_to : {0, 64}) {
    formats::Specialisation made_for;
    recompile::PointerFacts(kernel.code, kernel.accesses, launch, {}, false, any_block_up_to)
        .restrict_pointers(made_for, {{0}, {1}});
    EXPECT_EQ(made_for.pointers.empty(), any_block_up_to != 0);
  }
}

TEST(Assumptions, AnAddressWithNoPointerAmongItsArgumentsMayLieAnywhere) {
  const auto kernel = kernel_with(
      "ld.global.u32 r, [in]; and.b32 r, r, 15; mul.wide.u32 t, r, 256; add.s64 t, t, out; st.u32 [t], r;");
  const auto pointers = [&](uint64_t second) {
    return with_all_facts(kernel, launch_with({argument_of(kIn), argument_of(second), argument_of(8)}))
        .pointers;
  };
  EXPECT_EQ(pointers(kOut).size(), 2);
  EXPECT_THAT(pointers(16), testing::IsEmpty());
}

TEST(Assumptions, InOnePoolOnlyRangesShowThatPointersAreApart) {
  constexpr const char* kCopy =
      "setp.ge.s32 p, i, n; @p ret; mad.wide.s32 t, i, 4, in; ld.global.u32 r, [t]; mad.wide.s32 out, {}, 4, "
      "out; st.global.u32 [out], r;";
  const auto restricted = [&](const char* index, uint64_t distance) {
    const OfferedLaunch launch =
        launch_with({argument_of(kIn), argument_of(kIn + distance), argument_of(100)});
    return with_all_facts(kernel_with(fmt::format(fmt::runtime(kCopy), index)), launch).pointers;
  };
  const auto apart = restricted("i", 400);
  ASSERT_EQ(apart.size(), 2);
  EXPECT_EQ(apart[1].range, (formats::PointerArgument::Range{0, 400}));
  EXPECT_THAT(restricted("i", 396), testing::IsEmpty());
  EXPECT_THAT(restricted("r", 400), testing::IsEmpty());
}

TEST(Assumptions, AConstantIsNoPointerAndNeverVaries) {
  const auto kernel = kernel_with("st.global.u32 [out], n;");
  const OfferedLaunch launch = launch_with({argument_of(kIn), argument_of(kOut), argument_of(8)});
  std::vector<SurveyedLaunch> surveyed = {{.arguments = launch.arguments}};
  EXPECT_THAT(recompile::constant_arguments(kernel.accesses, launch, surveyed),
              testing::ElementsAre(formats::ConstantArgument{{2, 0, 4}, 8}));
  surveyed.push_back({.arguments = {argument_of(kIn), argument_of(kOut), argument_of(9)}});
  EXPECT_THAT(recompile::constant_arguments(kernel.accesses, launch, surveyed), testing::IsEmpty());
}

TEST(Assumptions, AnOutputIsMemoryThatNoPointerReads) {
  const auto copy = kernel_with("ld.global.u32 r, [in]; st.global.u32 [out], r;");
  const auto outputs = [&](uint64_t out) {
    return pure_outputs(copy.code, copy.accesses,
                        launch_with({argument_of(kIn), argument_of(out), argument_of(8)}));
  };
  EXPECT_EQ(outputs(kOut).at(0).first, kOut);
  EXPECT_EQ(outputs(kOut).size(), 1);
  EXPECT_THAT(outputs(kIn), testing::IsEmpty());
}

constexpr const char* kColumn = R"(
    setp.lt.s32 p, n, 1; @p ret; mad.wide.s32 in, i, 4, in; mad.wide.s32 out, i, 4, out;
    L: ld.global.u32 r, [in+{}]; st.global.u32 [out], r; add.s64 in, in, 512; add.s64 out, out, 512;
    add.s32 n, n, -1; setp.gt.s32 p, n, 0; @p bra L;)";

// Three arrays lie one after another, as cudaMalloc puts them.
OfferedLaunch in_neighbours(int64_t in, int64_t out, int32_t rows = 32) {
  OfferedLaunch launch = launch_with({argument_of(kIn + in), argument_of(kIn + out), argument_of(rows)});
  launch.allocations.clear();
  for (const uint64_t first : {kIn, kIn + 16384, kIn + 32768})
    launch.allocations.push_back({{first, first + 16384}});
  return launch;
}

TEST(Assumptions, APointerCountsForTheArrayThatItLeadsToWhereverItPoints) {
  // One past the end, counted from 1, and as for a later part of a larger array.
  for (const int64_t bias : {16384, -4, -8192, -16384, 32768}) {
    const auto kernel = kernel_with(fmt::format(fmt::runtime(kColumn), -bias));
    const OfferedLaunch apart = in_neighbours(16384 + bias, 32768);
    formats::Specialisation general;
    recompile::PointerFacts(kernel.code, kernel.accesses, apart, {}, true)
        .restrict_pointers(general, {{0}, {1}});
    EXPECT_FALSE(general.pointers.empty() || general.needs_constants()) << bias;
    EXPECT_TRUE(holds_for(general, in_neighbours(16384 + bias, 0, 20))) << bias;
    EXPECT_FALSE(holds_for(general, in_neighbours(16384 + bias, 16384 + 512))) << bias;
    // With no rows there is no access to go by.
    EXPECT_FALSE(holds_for(general, in_neighbours(16384 + bias, 0, 0))) << bias;
  }
}

TEST(Assumptions, NothingIsRestrictedAgainstAPointerWhoseReachDependsOnData) {
  const OfferedLaunch launch = launch_with({argument_of(kIn), argument_of(kOut), argument_of(8)});
  const auto gathering = kernel_with(
      "ld.global.u32 r, [out]; mad.wide.s32 t, r, 4, in; ld.global.u32 r, [t]; st.global.u32 [out], r;");
  EXPECT_THAT(with_all_facts(gathering, launch).pointers, testing::IsEmpty());
  // Its first access shows which array the second is in.
  const auto anchored = kernel_with(
      "ld.global.u32 r, [in]; mad.wide.s32 t, r, 4, in; ld.global.u32 r, [t]; st.global.u32 [out], r;");
  EXPECT_EQ(with_all_facts(anchored, launch).pointers.size(), 2);
  const auto sometimes = kernel_with(
      "ld.global.u32 r, [out]; setp.eq.s32 p, r, 0; @p ld.global.u32 r, [in]; mad.wide.s32 t, r, 4, in; "
      "ld.global.u32 r, [t]; st.global.u32 [out], r;");
  EXPECT_THAT(with_all_facts(sometimes, launch).pointers, testing::IsEmpty());
}

// Two arrays anywhere in two pools that lie side by side.
OfferedLaunch anywhere(int64_t bias, uint64_t turns) {
  constexpr uint32_t kRows = 3 * 64 + 12;
  constexpr uint32_t kPoolRows = 3 * kRows;
  const auto place = [] { return kIn + 64 * uint64_t{any(0, 1) * kPoolRows + any(0, kPoolRows - kRows)}; };
  OfferedLaunch launch = launch_with(
      {argument_of(place() + bias), argument_of(turns, place()), argument_of(7U), argument_of(int64_t{3})},
      {{3, 2}, {4, 2}});
  launch.allocations = {{{kIn, kIn + 64 * kPoolRows}}, {{kIn + 64 * kPoolRows, kIn + 128 * kPoolRows}}};
  return launch;
}

TEST(Assumptions,
     WhereTheConditionsOfARandomKernelHoldNoByteIsReadThroughOnePointerAndWrittenThroughTheOther) {
  size_t restricted_launches = 0;
  expect_always([&] {
    const int64_t bias = 64 * (int64_t{any(0, 600)} - 300);
    const bool hides_reads = any(0, 3) == 0;
    const auto kernel = recompilable(RandomRowKernel(any(0, 99999), bias, hides_reads).text());
    const uint64_t turns = any(1, 5);
    const formats::Specialisation made_for = with_all_facts(kernel, anywhere(bias, turns));
    RC_ASSERT(!hides_reads || made_for.pointers.empty());
    if (made_for.pointers.empty()) return;
    // Far apart, the accesses through the two can be told from each other.
    const InterpretedMemory seen = run_launch(
        ptx::parse_body(*kernel.module->kernel("k")), {3, 2}, {4, 2},
        {argument_of(kIn + bias), argument_of(turns, kOut), argument_of(7U), argument_of(int64_t{3})},
        any(0, 999));
    for (int round = 0; round < 20; ++round) {
      const OfferedLaunch other = anywhere(bias, turns);
      if (!holds_for(made_for, other)) continue;
      ++restricted_launches;
      const uint64_t in = value_at(other.arguments, {0}).value() - bias;
      const uint64_t out = value_at(other.arguments, {1, 8}).value();
      RC_ASSERT(std::none_of(seen.read.begin(), seen.read.lower_bound(kOut), [&](uint64_t read) {
        return seen.written.contains(read - kIn + in - out + kOut);
      }));
    }
  });
  EXPECT_GT(restricted_launches, 100);
}

}  // namespace
}  // namespace warpwise::tests
