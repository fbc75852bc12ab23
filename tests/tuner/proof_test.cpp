#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/sandbox.h"
#include "text/input_error.h"
#include "tuner/inspection.h"

namespace warpwise::tuner {
namespace {

using testing::HasSubstr;

// t, b, c and n are the x of the thread, the block's size, the block and the grid's size; g is c*b + t.
Verdict verdict_on(const std::string& body, const std::string& header = "", const std::string& before = "") {
  return inspect(fmt::format(R"(.version 8.0
.target sm_90
{}
.visible .entry k(.param .u64 p_out, .param .u32 p_u) {} {{
  .reg .b32 t, b, c, n, g, u, %r<9>;
  .reg .b64 out, %rd<9>;
  .reg .pred %p<3>;
  mov.u32 t, %tid.x; mov.u32 b, %ntid.x; mov.u32 c, %ctaid.x; mov.u32 n, %nctaid.x;
  ld.param.u64 out, [p_out]; ld.param.u32 u, [p_u];
  mad.lo.s32 g, c, b, t;
  {}
  ret;
}})",
                             before, header, body))
      .kernels.at(0)
      .verdict;
}

const std::string kStore = " st.global.u32 [out], %r1;";
const std::string kStoreWide = " st.global.u64 [out], %rd1;";
const std::string kStoreIndex = " st.global.u32 [out], g;";

const std::string kDeclarations =
    ".extern .shared .b8 common[]; .extern .func elsewhere(); .extern .func vprintf(); .extern .func "
    "__assertfail();";

TEST(Proof, HoldsInEveryAlgebraicFormWithNoBound) {
  for (const std::string& body : std::vector<std::string>{
           kStoreIndex, "mad.lo.s32 %r2, u, n, c; mad.lo.s32 %r1, %r2, b, t;" + kStore,
           "mul.lo.s32 %r2, c, b; shl.b32 %r3, %r2, 2; or.b32 %r4, %r3, 1; mad.lo.s32 %r1, t, 4, %r4;" +
               kStore,
           "mul.wide.u32 %rd2, c, b; cvt.u64.u32 %rd3, t; add.s64 %rd1, %rd2, %rd3;" + kStoreWide,
           "sub.s32 %r2, n, c; not.b32 %r3, t; mad.lo.s32 %r1, %r2, b, %r3;" + kStore,
           "mov.u32 %r1, g; L:" + kStore + "mad.lo.s32 %r1, n, b, %r1; setp.lt.s32 %p1, %r1, u; @%p1 bra L;",
           "mul.lo.s32 %r2, c, b; L: add.s32 %r1, %r2, t; add.s32 %r2, %r2, u; setp.lt.s32 %p1, %r1, 99; "
           "@%p1 "
           "bra L;" +
               kStore,
           "mul.lo.s32 %r2, c, b; sub.s32 %r3, u, t; setp.eq.s32 %p1, %r2, %r3; @%p1 ret;",
           "mov.u32 %r1, c; mul.lo.s32 %r1, %r1, b; add.s32 %r1, %r1, t;" + kStore,
           "mov.u32 %r1, g; { .reg .b32 %r1; mov.u32 %r1, t; }" + kStore,
           "mov.u32 %r5, %tid.y; div.u32 %r6, t, 3;" + kStoreIndex}) {
    const Verdict verdict = verdict_on(body);
    EXPECT_EQ(verdict.free_axes, (occupancy::FreeAxes{{0}})) << body << '\n' << verdict.reason;
  }
}

TEST(Proof, PairsAnyAxisOfTheBlockWithAnyOfTheGridAndLeavesTheRest) {
  EXPECT_EQ(verdict_on("mov.u32 %r2, %ntid.y; mov.u32 %r3, %tid.y; mad.lo.s32 %r1, c, %r2, %r3;" + kStore)
                .free_axes,
            (occupancy::FreeAxes{{std::nullopt, 0}}));
  const Verdict batched = verdict_on("mov.u32 %r2, %ctaid.y; mad.lo.s32 %r1, %r2, u, g;" + kStore);
  EXPECT_EQ(batched.free_axes, (occupancy::FreeAxes{{0}}));
  EXPECT_EQ(batched.repetition_in({4, 4}, {32}), "");
  EXPECT_THAT(batched.repetition_in({4, 4}, {32, 8}),
              HasSubstr("never reads threadIdx.y, so 8 threads repeat"));
  EXPECT_THAT(batched.repetition_in({4, 4, 2}, {32}), HasSubstr("never reads blockIdx.z"));
}

TEST(Proof, BoundsTheLaunchWhereAPartOfTheIndexIsWidenedOrMasked) {
  const auto widened = [](const char* type) {
    return verdict_on(fmt::format("mul.lo.s32 %r2, c, b; cvt.u64.{0} %rd2, %r2; cvt.u64.{0} %rd3, t; add.s64 "
                                  "%rd1, %rd2, %rd3;",
                                  type) +
                      kStoreWide)
        .free_axes;
  };
  EXPECT_EQ(widened("s32"), (occupancy::FreeAxes{{0}, INT32_MAX}));
  EXPECT_EQ(widened("u32"), (occupancy::FreeAxes{{0}, UINT32_MAX}));
  const occupancy::FreeAxes signed_24{{0}, UINT64_MAX, (1 << 23) - 1};
  EXPECT_EQ(verdict_on("mad24.lo.s32 %r1, c, b, t;" + kStore).free_axes, signed_24);
  EXPECT_EQ(
      verdict_on("shl.b32 %r2, c, 8; shr.s32 %r3, %r2, 8; mad.lo.s32 %r1, %r3, b, t;" + kStore).free_axes,
      signed_24);
  EXPECT_EQ(verdict_on("and.b32 %r2, c, 0xffff; mad.lo.s32 %r1, %r2, b, t;" + kStore).free_axes.max_blocks,
            65535);
}

TEST(Proof, FailsWhereverTheShapeCanBeSeen) {
  for (const std::string& body : std::vector<std::string>{
           "mad.lo.s32 %r1, c, 256, t;" + kStore, "mad.lo.s32 %r1, t, n, c;" + kStore,
           "add.s32 %r1, g, b;" + kStore, "add.s32 %r1, g, n;" + kStore,
           "setp.eq.s32 %p1, t, 0; @%p1" + kStoreIndex,
           "setp.lt.s32 %p1, g, u; selp.b32 %r1, g, t, %p1;" + kStore,
           "setp.lt.s32 %p1, g, u; mov.u32 %r1, t; @%p1 mov.u32 %r1, g;" + kStore,
           "setp.lt.s32 %p1, g, u; mov.u32 %r1, t; @%p1 bra L; mov.u32 %r1, g; L:" + kStore,
           "mov.u32 %r1, g; L:" + kStore + "add.s32 %r1, %r1, b; setp.lt.s32 %p1, g, u; @%p1 bra L;",
           "bra B; A:" + kStore + "ret; B: add.s32 %r1, g, t; bra A;",
           // The same load gives another value in each turn of the loop.
           std::string("mul.lo.s32 %r2, c, b; ld.global.u32 %r3, [out]; mul.lo.s32 %r4, %r2, %r3;"
                       "L: ld.global.u32 %r3, [out]; mad.lo.s32 %r1, t, %r3, %r4; mul.lo.s32 %r4, %r2, %r3; "
                       "st.global.u32 [out], %r1; bra L;"),
           "mad.lo.s32 %r2, c, b, u; cvt.s64.s32 %rd2, %r2; cvt.s64.s32 %rd3, t; add.s64 %rd1, %rd2, %rd3;" +
               kStoreWide,
           "mul.lo.s32 %r2, c, b; add.sat.s32 %r1, %r2, t;" + kStore,
           "mul.lo.s32 %r2, c, b; or.b32 %r1, %r2, t;" + kStore, "mad.hi.s32 %r1, c, b, t;" + kStore,
           "mov.b64 %rd1, {g, t};" + kStoreWide,
           "cvt.u64.u32 %rd1, t; ld.global.u32 %r2, [%rd1+4];" + kStoreIndex,
           "mov.u32 %r1, t; { .reg .b32 %r1; mov.u32 %r1, g; } st.global.u32 [out], %r1;" + kStoreIndex}) {
    const Verdict verdict = verdict_on(body);
    EXPECT_FALSE(verdict.free_axes.any()) << body;
    EXPECT_THAT(verdict.reason, HasSubstr("other than")) << body;
  }
}

TEST(Proof, AllowsOnlyWhatIsOnTheList) {
  for (const auto& [instruction, reason] : std::map<std::string, std::string>{
           {"ld.shared.u32 %r1, [0];", "shared memory"},
           {".shared .b8 tile[4];", "shared memory"},
           {"mov.u64 %rd1, common;", "shared memory"},
           {"bar.sync 0;", "barrier"},
           {"shfl.sync.bfly.b32 %r1, g, 1, 31, -1;", "warp-level"},
           {"activemask.b32 %r1;", "warp-level"},
           {"mov.u32 %r1, %smid;", "lane, warp or SM"},
           {"mov.u64 %rd1, %clock64;", "clock"},
           {"atom.global.exch.b32 %r1, [out], 1;", "atomics"},
           {"setp.lt.u32 %p1, g, 64; @%p1 bra.uni L; L:", "uni"},
           {".pragma \"enable_smem_spilling\";", "enable_smem_spilling"},
           {"st.global.u32 [out], nowhere;", "nowhere"},
           {"ld .volatile .global.u32 %r1, [out];", "volatile or ordered"},
           {"st.release.gpu.u32 [out], g;", "volatile or ordered"},
           {"fence.sc.gpu;", "fence"},
           {"sust.b.1d.b32.trap [out, {g}], {g};", "surface"},
           {"griddepcontrol.wait;", "dependent launch"},
           {"prototype: .callprototype _ (); call %rd1, (), prototype;", "indirect call"},
           {"call.uni elsewhere, ();", "elsewhere, whose code"},
           {"mov.u32 %r1, %cluster_ctarank;", "%cluster_ctarank, which the proof does not cover"},
           {"tomorrow.b32 %r1, g;", "tomorrow, which the proof does not cover"}}) {
    const Verdict verdict = verdict_on(instruction + kStoreIndex, "", kDeclarations);
    EXPECT_FALSE(verdict.free_axes.any()) << instruction;
    EXPECT_THAT(verdict.reason, HasSubstr(reason));
  }
  EXPECT_THAT(verdict_on(kStoreIndex, ".reqntid 128").reason, HasSubstr("requires one block size"));
  EXPECT_THAT(verdict_on(kStoreIndex, ".reqnctapercluster 2").reason, HasSubstr("clusters"));
  EXPECT_TRUE(
      verdict_on("call.uni __assertfail, (); ld.global.nc.L1::evict_last.u32 %r1, [out];" + kStoreIndex,
                 ".maxntid 256, 1, 1", kDeclarations)
          .free_axes.any());
  EXPECT_TRUE(verdict_on("call vprintf, ();" + kStoreIndex, "", kDeclarations).may_print);
}

TEST(Proof, RefusesEachKernelThatOnlySeemsIndependentOfItsShape) {
  size_t files = 0;
  for (const auto& file : std::filesystem::directory_iterator(SOURCE_FOLDER "/tests/tuner/kernels")) {
    const Verdict verdict = inspect(tests::read_file(file)).kernels.at(0).verdict;
    EXPECT_FALSE(verdict.free_axes.any()) << file << ": " << verdict.reason;
    ++files;
  }
  EXPECT_EQ(files, 4);
}

TEST(Proof, SeesEveryWriteToARegister) {
  const std::string functions =
      ".func (.reg .b32 r) one() { mov.u32 r, 1; ret; }"
      ".func (.reg .b32 r) own() { mov.u32 r, %tid.x; ret; }"
      ".func scale(.reg .b32 r) { mul.lo.s32 r, r, %tid.x; st.global.u32 [0], r; ret; }";
  // The index is right as long as %r2 stays 0.
  const auto is_proved = [&](const std::string& write) {
    return verdict_on("mov.u32 %r2, 0; mov.u32 %r3, 0;" + write + "mad.lo.s32 %r1, %r2, t, g;" + kStore, "",
                      functions)
        .free_axes.any();
  };
  EXPECT_TRUE(is_proved(""));
  for (const char* write :
       {"call (%r2), one, ();", "call (%r3), own, (); st.global.u32 [out], %r3;", "call scale, (u);",
        "mov.u32 %r4294967298, 1;", "mov.b64 {%r3, %r2}, out;", "ld.global.v2.u32 {_, %r2}, [out];",
        "vadd.u32.u32.u32 %r2.h1, u, u, %r2;", "{ .reg .b32 %r<2>; mov.u32 %r2, 1; }",
        "{ mov.u32 %r2, 1; .reg .b32 %r2; }", "add.cc.u32 %r3, t, u; addc.u32 %r2, 0, 0;",
        ".pragma \"x\\\"; mov.u32 %r2, 1; // \";\n"}) {
    EXPECT_FALSE(is_proved(write)) << write;
  }
  EXPECT_FALSE(verdict_on("add.s32 %r1, g, %tid.r;" + kStore).free_axes.any());
}

TEST(Proof, TakesOneCommutativeAtomicWhoseMemoryNothingElseTouches) {
  const auto with = [](const std::string& atomics) {
    return verdict_on(
        "mov.u64 %rd2, bins; mul.wide.u32 %rd3, g, 4; add.s64 %rd4, %rd2, %rd3;" + atomics + kStoreIndex, "",
        ".global .u32 bins[64];");
  };
  for (const char* operation : {"add.u32", "min.s32", "max.u32", "and.b32", "or.b32", "xor.b32"})
    EXPECT_TRUE(with(fmt::format("atom.global.{} %r2, [%rd4], g;", operation)).free_axes.any()) << operation;
  for (const auto& [atomics, reason] : std::map<std::string, std::string>{
           {"red.global.add.f32 [%rd4], g;", "order matters"},
           {"red.global.inc.u32 [%rd4], g;", "order matters"},
           {"red.cta.global.add.u32 [%rd4], g;", "order matters"},
           {"red.global.add.u32 [%rd4], g; red.global.max.u32 [%rd2], g;", "more than one kind"},
           {"red.global.max.s32 [%rd4], g; red.global.max.u32 [%rd2], g;", "more than one kind"},
           {"atom.global.add.u32 %r1, [%rd4], g;" + kStore, "result is used"},
           {"red.global.add.u32 [%rd4], g; ld.global.u32 %r1, [bins+8];" + kStore, "also read or write"},
           {"red.global.add.u32 [out+4], g;", "also read or write"},
           {"ld.global.u64 %rd5, [out]; red.global.add.u32 [%rd5], g;", "also read or write"},
           {"red.global.add.u32 [%rd4], t;", "other than"}}) {
    EXPECT_FALSE(with(atomics).free_axes.any()) << atomics;
    EXPECT_THAT(with(atomics).reason, HasSubstr(reason));
  }
}

TEST(Proof, FollowsCallsEvenInCircles) {
  const auto calling = [](const std::string& work) {
    return verdict_on("call outer, ();" + kStoreIndex, "",
                      ".func outer(); .func inner() { .reg .b32 v; " + work +
                          " st.global.b32 [0], v; call outer, (); ret; }"
                          ".func outer() { call inner, (); ret; }");
  };
  EXPECT_TRUE(calling("mad.lo.s32 v, %ctaid.x, %ntid.x, %tid.x;").free_axes.any());
  EXPECT_THAT(calling("mov.u32 v, %ntid.x;").reason, HasSubstr("calls a function that uses blockDim.x"));
  EXPECT_THAT(calling("bar.sync 0;").reason, HasSubstr("calls a function that waits at a barrier"));
}

TEST(Proof, NamesTheSourceLineAndRefusesDamageWithItsOwn) {
  EXPECT_THAT(verdict_on(".loc 2 9 1, function_name f, inlined_at 1 42 3\n bar.sync 0;", "",
                         ".file 1 \"src/tile.cu\"")
                  .reason,
              HasSubstr("(bar.sync at tile.cu:42)"));
  EXPECT_THAT([] { verdict_on("mov.u32 %r1, g }"); }, testing::Throws<InputError>());
  EXPECT_THAT([] { verdict_on(std::string(100, '{') + std::string(100, '}')); },
              testing::ThrowsMessage<InputError>(HasSubstr("line 11: blocks are nested")));
}

}  // namespace
}  // namespace warpwise::tuner
