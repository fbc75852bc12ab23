// Random kernels are proved, and then run by the interpreter in several shapes.

#include <fmt/core.h>

#include "tests/support/property.h"
#include "tests/support/ptx_interpreter.h"
#include "tuner/proof/prover.h"

namespace warpwise::tests {
namespace {

template <typename... Texts>
std::string one_of(Texts... texts) {
  return any_of(std::array<std::string, sizeof...(Texts)>{std::move(texts)...});
}

// The kernel's index is `part + t`, until a random step changes `part`. g is the index, n the number of
// threads and u an argument.
std::string random_index() {
  const std::string flat = "mov.u32 t, %tid.x; mov.u32 b, %ntid.x;";
  const std::string plane = "mad.lo.s32 t, %tid.y, %ntid.x, %tid.x; mul.lo.s32 b, %ntid.x, %ntid.y;";
  const std::string thread =
      one_of(flat, flat, flat, plane, plane + "mad.lo.s32 t, %tid.z, b, t; mul.lo.s32 b, b, %ntid.z;",
             "mov.u32 t, %tid.y; mov.u32 b, %ntid.y;",
             "mad.lo.s32 t, %tid.x, %ntid.y, %tid.y; mul.lo.s32 b, %ntid.x, %ntid.y;");
  const std::string block = one_of("mov.u32 c, %ctaid.x;", "mov.u32 c, %ctaid.x;", "mov.u32 c, %ctaid.y;",
                                   "mad.lo.s32 c, %ctaid.y, %nctaid.x, %ctaid.x;");
  return thread + block + "mul.lo.s32 part, c, b; add.s32 g, part, t; mul.lo.s32 n, %nctaid.x, b;";
}

std::string random_step() {
  const std::string to = one_of("part", "part", "n", "g");
  const std::string from = any(0, 3) > 0 ? to : one_of("t", "b", "c", "part", "g", "u");
  const std::string other =
      one_of("u", "u", "u", "n", "n", "g", "b", "part", "%tid.y", "%ntid.y", "%ctaid.y");
  const uint32_t bits = any_of(std::array{0U, 1U, 8U, 16U, 24U});
  const std::string form = one_of(
      "add.s32 {0}, {1}, {2};", "sub.s32 {0}, {1}, {2};", "mul.lo.s32 {0}, {1}, {2};",
      "add.sat.s32 {0}, {1}, {2};", "mul.hi.u32 {0}, {1}, {2};", "mul24.lo.{5}32 {0}, {1}, 1;",
      "min.{5}32 {0}, {1}, {2};", "and.b32 {0}, {1}, {4};", "or.b32 {0}, {1}, {3};", "xor.b32 {0}, {1}, {3};",
      "not.b32 {0}, {1}; neg.s32 {0}, {0};", "shl.b32 {0}, {1}, {3}; shr.{5}32 {0}, {0}, {3};",
      "mul.lo.s32 {0}, {1}, 4; div.{5}32 {0}, {0}, 4;", "cvt.{5}16.{6}32 {0}, {1};",
      "cvt.{5}32.{6}16 {0}, {1};", "cvt.{5}32.{6}8 {0}, {1};", "cvt.sat.{5}16.{6}32 {0}, {1};",
      "cvt.sat.u32.s32 {0}, {1};",
      "cvt.{5}64.{6}32 w, {1}; shl.b64 w, w, {3}; shr.{5}64 w, w, {3}; cvt.u32.u64 {0}, w;",
      "mul.wide.{5}32 w, {1}, 4; shr.u64 w, w, 2; cvt.u32.u64 {0}, w;",
      "cvt.u64.u32 w, {2}; ld.global.u32 i, [w]; add.s32 {0}, {1}, i;",
      "setp.lt.u32 q, g, 9; selp.b32 {0}, {1}, {2}, q;", "setp.lt.u32 q, g, 9; @q add.s32 {0}, {1}, {2};");
  return fmt::format(fmt::runtime(form), to, from, other, bits, UINT32_MAX >> bits, one_of("s", "u"),
                     one_of("s", "u"));
}

// Sets p.
std::string random_condition() {
  const auto test = [] { return one_of("eq", "eq", "ne"); };
  const auto tested = [] { return one_of("c", "t", "c", "t", "part", "u", "%tid.x"); };
  return one_of(
      fmt::format("setp.lt.u32 p, {}, 9;", one_of("u", "part", "n", "g", "g", "g")),
      fmt::format("or.b32 i, {}, {}; setp.{}.s32 p, i, {};", tested(), tested(), test(), any(0, 4) / 4),
      fmt::format("setp.{}.s32 p, c, 0; setp.{}.s32 q, t, 0; {}.pred p, p, q;", test(), test(),
                  one_of("and", "or", "xor")),
      fmt::format("setp.{}.s32 q, {}, 0; setp.{}.{}.s32 p, {}, 0, {}q;", test(), tested(), test(),
                  one_of("and", "or"), tested(), one_of("", "!")),
      fmt::format("sub.s32 i, u, part; setp.lt.{}32 p, t, i;", one_of("s", "u")));
}

std::string random_statement(int label) {
  const std::string step = random_step();
  const std::string store = fmt::format("st.global.u32 [16], {};", one_of("u", "g", "t", "c", "i"));
  const std::string guard = random_condition() + one_of(" @p ", " @!p ");
  return one_of(
      step, step, fmt::format("{0} bra L{1}; {2} L{1}:", guard, label, step),
      fmt::format("{0} bra L{1}; {2} L{1}:", guard, label, store), guard + one_of("ret;", store),
      fmt::format("mov.u32 turn, 0; L{0}: {1} add.s32 turn, turn, 1; setp.lt.u32 p, turn, 3; @p bra L{0};",
                  label, step));
}

struct RandomKernel {
  RandomKernel() {
    text =
        ".version 8.0 .target sm_90 .entry k(.param .u32 argument) {"
        ".reg .b32 t, b, c, part, g, n, u, i, turn; .reg .b64 w; .reg .pred p, q;"
        "ld.param.u32 u, [argument]; mov.u32 i, 0;\n" +
        random_index();
    for (int count = any<int>(0, 3); count > 0; --count) text += '\n' + random_statement(count);
    text += one_of("add.s32 i, part, t; cvt.u64.u32 w, i;", "cvt.u64.u32 w, part; mad.wide.u32 w, t, 1, w;",
                   "cvt.s64.s32 w, part; mad.wide.u32 w, t, 1, w;");
    text += "st.global.u64 [0], w; st.global.u32 [8], g; }";
    const ptx::Function& kernel = *module.add(text).kernels().at(0);
    body = ptx::parse_body(kernel);
    free_axes = tuner::Prover(module).verdict(kernel).free_axes;
  }

  // Which thread writes what does not matter.
  [[nodiscard]] std::vector<std::vector<Write>> run(Dim3 grid, Dim3 block, uint32_t argument) const {
    const auto within = [](uint32_t rank, Dim3 size) {
      return Dim3{rank % size.x, rank / size.x % size.y, rank / size.x / size.y};
    };
    std::vector<std::vector<Write>> threads;
    const auto size = static_cast<uint32_t>(block.volume());
    threads.reserve(grid.volume() * size);
    for (uint32_t rank = 0; rank < grid.volume() * size; ++rank) {
      threads.push_back(
          run_thread(body, {within(rank % size, block), block, within(rank / size, grid), grid}, argument));
    }
    std::ranges::sort(threads);
    return threads;
  }

  std::string text;
  ptx::Module module;
  ptx::Body body;
  occupancy::FreeAxes free_axes;
};

// `differs` tells whether a kernel's result changed with the shape, and asserts that no proof covered that.
void expect_sound_proofs(const std::function<bool(const RandomKernel&)>& differs) {
  size_t proved = 0;
  size_t refuted = 0;
  expect_always([&] {
    for (size_t count = 0; count < 10; ++count) {
      const RandomKernel kernel;
      RC_LOG() << kernel.text << "\n\n";
      proved += kernel.free_axes.any() ? 1 : 0;
      refuted += differs(kernel) ? 1 : 0;
    }
  });
  EXPECT_GT(proved, 200);
  EXPECT_GT(refuted, 200);
}

TEST(RandomProof, AProvedKernelWritesTheSameInEveryShapeOfASmallGrid) {
  expect_sound_proofs([](const RandomKernel& kernel) {
    const Dim3 grid{2, any(1, 2), 1};
    const Dim3 block{any(2, 3), any(1, 2), any(1, 2)};
    const uint32_t argument = any_of(std::array{0U, 1U, 7U});
    const auto original = kernel.run(grid, block, argument);
    for (const Dim3 other :
         {Dim3{1, block.y, block.z}, Dim3{2 * block.x, block.y, block.z}, Dim3{block.x, 3 - block.y, block.z},
          Dim3{block.x, block.y, 3 - block.z}, Dim3{1, 1, 1}}) {
      if (const auto other_grid = occupancy::regrid(kernel.free_axes, grid, block, other))
        RC_ASSERT(kernel.run(*other_grid, other, argument) == original);
    }
    return kernel.run({2 * block.x, grid.y}, {1, block.y, block.z}, argument) != original;
  });
}

TEST(RandomProof, NoThreadOfAProvedKernelTellsTwoShapesOfAHugeGridApart) {
  expect_sound_proofs([](const RandomKernel& kernel) {
    bool differs = false;
    for (int probe = 0; probe < 12; ++probe) {
      const Dim3 block{any_of(std::array{3U, 96U, 1000U})};
      const Dim3 new_block{any_of(std::array{1U, 5U, 160U})};
      const Dim3 grid{160 * any(1, 1U << any(0, 22))};
      const uint64_t threads = uint64_t{grid.x} * block.x;
      // Overflow shows just past a power of two.
      const uint64_t rank = std::min(threads - 1, (uint64_t{1} << any(0, 33)) + any(0, 50));
      const uint32_t argument = any_of(std::array{0U, 7U, 0x7fffffe0U, 0xffffffffU});
      const auto writes_in = [&](Dim3 size) {
        const auto narrow = [](uint64_t number) { return static_cast<uint32_t>(number); };
        return run_thread(
            kernel.body,
            {{narrow(rank % size.x), 0, 0}, size, {narrow(rank / size.x), 0, 0}, {narrow(threads / size.x)}},
            argument);
      };
      const bool is_same = writes_in(block) == writes_in(new_block);
      differs = differs || !is_same;
      const bool is_covered =
          kernel.free_axes.grid_axis[0] == 0 && occupancy::regrid(kernel.free_axes, grid, block, new_block);
      RC_ASSERT(is_same || !is_covered);
    }
    return differs;
  });
}

}  // namespace
}  // namespace warpwise::tests
