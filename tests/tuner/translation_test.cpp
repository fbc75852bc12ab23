// Translations, through the real NVRTC and then the interpreter.

#include "tuner/recompile/translation.h"

#include <gmock/gmock.h>

#include "tests/support/ptx_interpreter.h"
#include "tests/tuner/random_row_kernel.h"
#include "tuner/recompile/assumptions.h"
#include "tuner/recompile/nvrtc.h"
#include "tuner/recompile/prelude.h"
#include "tuner/recompile/ranges.h"
#include "tuner/search/code_search.h"

namespace warpwise::tests {
namespace {

using formats::Remapping;
using formats::Specialisation;
using testing::HasSubstr;
namespace recompile = tuner::recompile;

constexpr uint64_t kIn = uint64_t{0x7f10} << 32;
constexpr uint64_t kOut = uint64_t{0x7f20} << 32;

template <typename... Members>
std::string argument_of(Members... members) {
  return (std::string(reinterpret_cast<const char*>(&members), sizeof members) + ...);
}

tuner::Recompilable recompilable(const std::string& text) {
  const auto module = std::make_shared<ptx::Module>();
  module->add(text.starts_with(".version") ? text : ".version 8.0 .target sm_90 .address_size 64\n" + text);
  return {module, *module->kernel("k")};
}

// k(in, out, n) with this body, after the three have been loaded.
tuner::Recompilable kernel_with(const std::string& body, const std::string& before = "") {
  return recompilable(before + R"(.entry k(.param .u64 p_in, .param .u64 p_out, .param .u32 p_n) {
    .reg .pred p; .reg .b32 n, i, r; .reg .b64 in, out, t; .reg .f32 a, b, c, d;
    ld.param.u64 in, [p_in]; ld.param.u64 out, [p_out]; ld.param.u32 n, [p_n];
    mad.lo.s32 i, %ctaid.x, %ntid.x, %tid.x;)" +
                      body + "}");
}

OfferedLaunch launch_with(ArgumentValues arguments, Variant shape = {{4}, {32}}) {
  return {.original = std::move(shape),
          .arguments = std::move(arguments),
          .allocations = {{kIn, {kIn, kIn + 65536}}, {kOut, {kOut, kOut + 65536}}}};
}

Specialisation with_all_facts(const tuner::Recompilable& kernel, const OfferedLaunch& launch) {
  Specialisation all{recompile::constant_arguments(kernel.accesses, launch, {}), launch.original.grid};
  recompile::restrict_pointers(all, {{0}, {1}, {1, 8}}, kernel.code, kernel.accesses, launch);
  return all;
}

InterpretedMemory run_launch(const ptx::Body& kernel, Dim3 grid, Dim3 block,
                             const ArgumentValues& arguments) {
  const auto within = [](uint64_t rank, Dim3 size) {
    return Dim3{static_cast<uint32_t>(rank % size.x), static_cast<uint32_t>(rank / size.x), 0};
  };
  InterpretedMemory memory;
  for (uint64_t rank = 0; rank < grid.volume() * block.volume(); ++rank)
    run_thread(kernel,
               {within(rank % block.volume(), block), block, within(rank / block.volume(), grid), grid},
               arguments, memory);
  return memory;
}

class Translation : public testing::Test {
 protected:
  void SetUp() override {
    nvrtc_ = recompile::Nvrtc::find(90, UINT32_MAX,
                                    std::vector<std::string>{TOOLKIT_LIBRARY_FOLDER "/libcudart.so"});
    if (!nvrtc_) GTEST_SKIP() << "the toolkit has no NVRTC";
  }

  std::string ptx_of(const tuner::Recompilable& kernel, std::optional<Dim3> block,
                     const Specialisation& made_for) {
    const auto compiled = nvrtc_->ptx_of(
        recompile::kPrelude + translate(kernel.code, kernel.accesses, block, made_for).text, "");
    EXPECT_EQ(compiled.why_not, "");
    return compiled.bytes;
  }

  std::optional<recompile::Nvrtc> nvrtc_;
};

TEST_F(Translation, RandomKernelsLeaveTheSameMemoryInEveryKindOfVariant) {
  const char* count = std::getenv("RANDOM_KERNELS");
  for (uint32_t seed = 0; seed < (count == nullptr ? 8 : std::stoul(count)); ++seed) {
    const std::string text = RandomRowKernel(seed).text();
    SCOPED_TRACE(text);
    const tuner::Recompilable kernel = recompilable(text);
    const OfferedLaunch launch =
        launch_with({argument_of(kIn), argument_of(uint64_t{1 + seed % 5}, kOut),
                     argument_of(seed * 2654435761U), argument_of(int64_t{3} - seed)},
                    {{3, 2}, {4, 2}});
    const Variant& shape = launch.original;
    const ptx::Body original = ptx::parse_body(*kernel.module->kernel("k"));
    const InterpretedMemory expected = run_launch(original, shape.grid, shape.block, launch.arguments);
    ASSERT_GE(expected.written.size(), 11 * 4 * 32);

    const Specialisation all = with_all_facts(kernel, launch);
    ASSERT_EQ(all.constants.size(), 3);
    ASSERT_EQ(std::ranges::count(all.pointers, true, &formats::PointerArgument::is_restrict), 2);
    std::vector<Specialisation> variants = {
        {},
        {.constants = all.constants, .min_blocks = 2},
        {.pointers = all.pointers, .remapping = Remapping{{2, 3}, true, 2}},
        all,
        all};
    variants.back().remapping = Remapping{{5, 3}, seed % 2 == 0, 1 + seed % 3};
    for (const Specialisation& made_for : variants) {
      ptx::Module module;
      module.add(
          ptx_of(kernel, &made_for == variants.data() ? std::nullopt : std::optional(shape.block), made_for));
      const InterpretedMemory found =
          run_launch(ptx::parse_body(*module.kernel("k")), made_for.new_grid(shape.grid, shape.block).value(),
                     made_for.remapping ? made_for.remapping->block : shape.block, launch.arguments);
      ASSERT_TRUE(found.written == expected.written)
          << "variant " << &made_for - variants.data() << " of seed " << seed;
    }

    const recompile::Ranges ranges = find_ranges(kernel.code, shape.block, all);
    ASSERT_EQ(ranges.size(), 2);
    const auto in = ranges.begin()->second;
    const auto out = ranges.rbegin()->second;
    EXPECT_GE(*expected.read.begin(), kIn + in.first);
    EXPECT_LT(*std::prev(expected.read.lower_bound(kOut)), kIn + in.end);
    EXPECT_GE(expected.written.begin()->first, kOut + out.first);
    EXPECT_LT(expected.written.rbegin()->first, kOut + out.end);
    EXPECT_LE(out.end, (3 * 64 + 12) * 64);  // the rows of all threads
  }
}

TEST_F(Translation, AConstantLetsNoNewFusionArise) {
  constexpr const char* kLoads = "ld.global.v2.f32 {a, b}, [in]; mul.f32 c, a, b;";
  const OfferedLaunch launch = launch_with({argument_of(kIn), argument_of(kOut), argument_of(0)});
  const auto chosen =
      kernel_with(std::string(kLoads) +
                  "setp.eq.s32 p, n, 0; selp.f32 c, c, a, p; add.f32 d, c, b; st.global.f32 [out], d;");
  const std::string apart = ptx_of(chosen, Dim3{32}, with_all_facts(chosen, launch));
  EXPECT_THAT(apart, testing::ContainsRegex("mul.rn.f32.*add.rn.f32"));
  EXPECT_THAT(apart, testing::Not(HasSubstr("sel")));

  // An fma of 1, or to -0, is an add or a multiply.
  const auto folded = kernel_with(
      "ld.global.v2.f32 {a, b}, [in]; fma.rn.f32 c, a, b, 0f80000000; add.s32 n, n, 1; cvt.rn.f32.s32 d, n;"
      "fma.rn.f32 d, c, d, b; st.global.f32 [out], d;");
  EXPECT_THAT(ptx_of(folded, Dim3{32}, with_all_facts(folded, launch)),
              testing::ContainsRegex("(mul|fma).rn.f32.*(add|fma).rn.f32"));

  const auto paired = kernel_with(std::string(kLoads) + "add.f32 d, c, b; st.global.f32 [out], d;");
  EXPECT_THAT(ptx_of(paired, Dim3{32}, {}), testing::ContainsRegex("mul.f32.*add.f32"));
  EXPECT_TRUE(paired.code.may_round_differently());
  EXPECT_FALSE(
      kernel_with(std::string(kLoads) + "add.rn.f32 d, c, b; add.f32 d, d, a; st.global.f32 [out], d;")
          .code.may_round_differently());
}

TEST_F(Translation, HidesANewConstantFromAnApproximateInstruction) {
  const OfferedLaunch launch = launch_with({argument_of(kIn), argument_of(kOut), argument_of(3)});
  for (const auto& [operand, is_hidden] :
       {std::pair<std::string, bool>("cvt.rn.f32.s32 a, n;", true),
        {"ld.global.f32 a, [in]; setp.eq.s32 p, n, 3; @p mov.f32 a, 0f40400000;", true},
        {"cvt.rn.f32.s32 b, n; ld.global.f32 c, [in]; add.f32 a, b, c;", false},
        {"cvt.rn.f32.s32 b, n; st.global.f32 [out+4], b; ld.global.f32 a, [out+4];", true},
        {"cvt.rn.f32.s32 b, n; st.global.f32 [out+4], b; ld.global.f32 a, [in];", false},
        {"ld.global.u32 r, [in]; sub.s32 n, n, 3; mul.lo.s32 r, r, n; cvt.rn.f32.s32 a, r;", true},
        {"mov.f32 a, 0f40400000;", false}}) {
    const auto kernel = kernel_with(operand + "rsqrt.approx.f32 d, a; st.global.f32 [out], d;");
    EXPECT_EQ(
        ptx_of(kernel, Dim3{32}, with_all_facts(kernel, launch)).find("[opaque_zero]") != std::string::npos,
        is_hidden)
        << operand;
  }
}

TEST_F(Translation, ANumberThatIsMadeFromPointersStillCountsDownToZero) {
  const ArgumentValues arguments = {argument_of(kOut + 19), argument_of(kOut), argument_of(0)};
  for (const std::string count :
       {"sub.s64 t, in, out;", "and.b64 t, in, 3;", "not.b64 t, out; add.s64 t, in, t;"}) {
    const auto kernel = kernel_with("st.global.u8 [in], n;" + count +
                                    "L: st.global.u8 [out], n; add.s64 out, out, 1; add.s64 t, t, -1;"
                                    "setp.ne.s64 p, t, 0; @p bra L; ret;");
    ptx::Module module;
    const std::string compiled = ptx_of(kernel, Dim3{1}, {});
    ASSERT_THAT(compiled, HasSubstr("ret;")) << count;
    module.add(compiled);
    EXPECT_TRUE(run_launch(ptx::parse_body(*module.kernel("k")), {1}, {1}, arguments).written ==
                run_launch(ptx::parse_body(*kernel.module->kernel("k")), {1}, {1}, arguments).written)
        << count;
  }
}

TEST_F(Translation, AConstantZeroChangesTheSignOfNoOther) {
  const OfferedLaunch launch = launch_with({argument_of(kIn), argument_of(kOut), argument_of(0)});
  const auto chosen = kernel_with(
      "ld.global.f32 a, [in]; mov.b32 b, n; setp.lt.f32 p, a, b; selp.f32 d, a, b, p; st.global.f32 [out], "
      "d;");
  EXPECT_THAT(ptx_of(chosen, Dim3{32}, with_all_facts(chosen, launch)), testing::Not(HasSubstr("min.f32")));
  const auto least = kernel_with("mov.b32 a, n; neg.f32 b, a; min.f32 d, a, b; st.global.f32 [out], d;");
  EXPECT_THAT(ptx_of(least, Dim3{32}, with_all_facts(least, launch)), HasSubstr("min.f32"));
}

TEST_F(Translation, AReadOnlyLoadStaysBehindItsConditionWithEitherOptimiser) {
  const auto kernel = kernel_with(
      "L: ld.global.u32 r, [out]; setp.eq.s32 p, r, 0; @p bra S; ld.global.nc.f32 a, [in];"
      "st.global.f32 [out+4], a; S: add.s64 out, out, 8; add.s32 n, n, -1; setp.gt.s32 p, n, 0; @p bra L;");
  const std::string source = recompile::kPrelude + translate(kernel.code, kernel.accesses).text;
  for (const std::string suffix : {"", "a"}) {
    const std::string compiled = nvrtc_->ptx_of(source, suffix).bytes;
    EXPECT_LT(compiled.find("ld.global.u32"), compiled.find("ld.global.nc.f32")) << compiled;
  }
}

TEST_F(Translation, AStoreConvertsALiteralOfAnotherWidth) {
  EXPECT_THAT(ptx_of(kernel_with("st.global.f32 [out], 0d3FF0000000000000;"), Dim3{32}, {}),
              testing::ContainsRegex("st.global.f32.*0d3FF0000000000000"));
}

TEST_F(Translation, VariablesStayInTheOriginalModule) {
  const auto kernel = kernel_with(
      "ld.const.u32 r, [table+4]; ld.global.u32 i, [counter]; add.s32 r, r, i; st.global.u32 [out], r;",
      ".const .u32 table[2] = {1111, 2222}; .global .u32 counter = 3333;");
  const recompile::Translation translation = translate(kernel.code, kernel.accesses);
  EXPECT_EQ(translation.variables, (std::vector<std::string>{"table", "counter"}));
  EXPECT_THAT(translation.text, testing::Not(testing::ContainsRegex("2222|3333")));
  const std::vector<std::string> sources = {recompile::kPrelude + translation.text, "wrong"};
  const auto compiled = nvrtc_->compiler("")(sources, [] {});
  EXPECT_THAT(compiled[0].bytes, HasSubstr(argument_of(Code::placeholder(0), Code::placeholder(1))));
  EXPECT_THAT(compiled[1].why_not, HasSubstr("error"));
}

TEST(Translating, RefusesWithAReason) {
  for (const auto& [body, before, reason] : std::vector<std::array<std::string, 3>>{
           {"P: .callprototype _ (); call in, P;", "", "indirect call"},
           {"call elsewhere;", ".extern .func elsewhere();", "not in the module"},
           {"mov.u64 t, f;", ".func f() { ret; }", "takes the address of f"},
           {"mov.u64 t, _ZTV1A;", ".func f() { ret; } .global .u64 _ZTV1A[1] = {f};",
            "points into the old module"},
           {"call f;", ".func f(); .func g() { call f; } .func f() { call g; }", "recursive"},
           {"alloca.u64 t, 16;", "", "alloca"},
           {".reg .b128 wide; mov.b128 wide, {in, out};", "", "over 64 bits"}}) {
    EXPECT_THAT([&] { kernel_with(body, before); },
                testing::ThrowsMessage<recompile::Untranslatable>(HasSubstr(reason)));
  }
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
           {"ld.global.u64 t, [in]; ld.u32 r, [t];", "in "},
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

TEST(Assumptions, AnAddressWithNoPointerAmongItsArgumentsMayLieAnywhere) {
  const auto kernel =
      kernel_with("ld.global.u32 r, [in]; mul.wide.u32 t, r, 256; add.s64 t, t, out; st.u32 [t], r;");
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
    OfferedLaunch launch = launch_with({argument_of(kIn), argument_of(kIn + distance), argument_of(100)});
    launch.allocations[kIn + distance] = launch.allocations[kIn];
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
  std::vector<ArgumentSample> samples = {{.arguments = launch.arguments}};
  EXPECT_THAT(recompile::constant_arguments(kernel.accesses, launch, samples),
              testing::ElementsAre(formats::ConstantArgument{{2, 0, 4}, 8}));
  samples.push_back({.arguments = {argument_of(kIn), argument_of(kOut), argument_of(9)}});
  EXPECT_THAT(recompile::constant_arguments(kernel.accesses, launch, samples), testing::IsEmpty());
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

}  // namespace
}  // namespace warpwise::tests
