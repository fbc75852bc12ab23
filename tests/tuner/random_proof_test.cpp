// Random integer programs are proved as PTX and run by an interpreter, for one thread in two shapes.

#include <fmt/core.h>

#include <functional>

#include "tests/support/property.h"
#include "tuner/inspection.h"

namespace warpwise::tests {
namespace {

// 0 to 3 start as the thread, the block's size, the block and the grid's size, and 4 as an argument.
constexpr size_t kRegisters = 8;
struct Machine {
  std::array<uint32_t, kRegisters> narrow{};
  uint64_t wide = 0;
};

struct Program {
  std::string ptx;
  std::function<void(Machine&)> run = [](Machine&) {};

  void append(const Program& next) {
    ptx += next.ptx + "\n";
    run = [first = run, second = next.run](Machine& machine) {
      first(machine);
      second(machine);
    };
  }
};

int32_t low_24(uint32_t value) { return static_cast<int32_t>(value << 8) >> 8; }

// Mostly such that a part of the index, in register 5, is changed on its way to the thread's number.
Program random_step() {
  const size_t to = any_of(std::array<size_t, 4>{5, 5, 6, 7});
  const size_t a = any<int>(0, 2) > 0 ? to : any<size_t>(0, kRegisters - 1);
  const size_t b = any_of(std::array<size_t, 8>{4, 4, 4, 6, 6, 7, 1, 5});
  const uint32_t bits = any_of(std::array<uint32_t, 5>{0, 1, 8, 16, 24});
  const auto step = [&](const std::string& text, const std::function<uint32_t(uint32_t, uint32_t)>& work) {
    return Program{
        fmt::format(fmt::runtime(text), fmt::format("%r{}, %r{}", to, a), fmt::format("%r{}", b), bits,
                    UINT32_MAX >> bits),
        [=](Machine& machine) { machine.narrow[to] = work(machine.narrow[a], machine.narrow[b]); }};
  };
  return any_of(std::vector<Program>{
      step("add.s32 {0}, {1};", std::plus()), step("sub.s32 {0}, {1};", std::minus()),
      step("mul.lo.s32 {0}, {1};", std::multiplies()),
      step("mul24.lo.s32 {0}, 1;", [](uint32_t x, uint32_t) { return low_24(x); }),
      step("and.b32 {0}, {3};", [=](uint32_t x, uint32_t) { return x & UINT32_MAX >> bits; }),
      step("or.b32 {0}, {2};", [=](uint32_t x, uint32_t) { return x | bits; }),
      step("min.u32 {0}, {1};", [](uint32_t x, uint32_t y) { return std::min(x, y); }),
      step(fmt::format("shl.b32 {{0}}, {{2}}; shr.s32 %r{0}, %r{0}, {{2}};", to),
           [=](uint32_t x, uint32_t) { return static_cast<int32_t>(x << bits) >> bits; }),
      step(fmt::format("shl.b32 {{0}}, {{2}}; shr.u32 %r{0}, %r{0}, {{2}};", to),
           [=](uint32_t x, uint32_t) { return x << bits >> bits; })});
}

Program random_statement(int label) {
  Program step = random_step();
  const auto tested = any<size_t>(4, kRegisters - 1);
  const std::string test = fmt::format("setp.lt.u32 %p, %r{}, 1000;", tested);
  const auto is_taken = [=](const Machine& machine) { return machine.narrow[tested] < 1000; };
  switch (any<int>(0, 3)) {
    case 0:
      return {fmt::format("{} @%p bra L{}; {} L{}:", test, label, step.ptx, label), [=](Machine& machine) {
                if (!is_taken(machine)) step.run(machine);
              }};
    case 1:
      return {fmt::format("mov.u32 %i, 0; L{0}: {1} add.s32 %i, %i, 1; setp.lt.u32 %p, %i, 3; @%p bra L{0};",
                          label, step.ptx),
              [=](Machine& machine) {
                for (int turn = 0; turn < 3; ++turn) step.run(machine);
              }};
    default: return step;
  }
}

Program random_program() {
  Program program{"mul.lo.s32 %r5, %r2, %r1; mul.lo.s32 %r6, %r3, %r1; add.s32 %r7, %r5, %r0;",
                  [](Machine& machine) {
                    auto& r = machine.narrow;
                    r[5] = r[2] * r[1];
                    r[6] = r[3] * r[1];
                    r[7] = r[5] + r[0];
                  }};
  for (int count = any<int>(0, 4); count > 0; --count) program.append(random_statement(count));
  program.append(any_of(std::vector<Program>{
      {"add.s32 %i, %r5, %r0; cvt.u64.u32 %w, %i;", [](Machine& m) { m.wide = m.narrow[5] + m.narrow[0]; }},
      {"cvt.u64.u32 %w, %r5; mad.wide.u32 %w, %r0, 1, %w;",
       [](Machine& m) { m.wide = uint64_t{m.narrow[5]} + m.narrow[0]; }},
      {"cvt.s64.s32 %w, %r5; mad.wide.u32 %w, %r0, 1, %w;",
       [](Machine& m) { m.wide = int64_t{static_cast<int32_t>(m.narrow[5])} + m.narrow[0]; }}}));
  return program;
}

TEST(RandomProof, NoThreadOfAProvedKernelTellsTwoShapesApart) {
  size_t proved = 0;
  size_t refuted = 0;
  for (int round = 0; round < 10; ++round) {
    expect_always([&] {
      for (int skipped = 0; skipped < round; ++skipped)
        any<int>(0, 1);  // or each round would repeat the first
      const Program program = random_program();
      const occupancy::Freedom freedom = tuner::inspect(
                                             ".version 8.0 .target sm_90 .entry k(.param .u32 u) { .reg .b32 "
                                             "%i, %r<8>; .reg .b64 %w; .reg .pred %p;"
                                             "mov.u32 %r0, %tid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, "
                                             "%ctaid.x; mov.u32 %r3, %nctaid.x; ld.param.u32 %r4, [u];" +
                                             program.ptx + "st.global.u64 [0], %w; st.global.u32 [8], %r7; }")
                                             .kernels.at(0)
                                             .verdict.freedom;
      bool differs = false;
      for (int probe = 0; probe < 20; ++probe) {
        const Dim3 block{any_of(std::array{3U, 96U, 1000U})};
        const Dim3 new_block{any_of(std::array{1U, 5U, 160U})};
        const Dim3 grid{160 * any(1, 1U << any(0, 22))};
        const uint64_t threads = uint64_t{grid.x} * block.x;
        // Overflow shows just past a power of two.
        const uint64_t place = std::min(threads - 1, (uint64_t{1} << any(0, 33)) + any(0, 50));
        const uint32_t argument = any_of(std::array{0U, 7U, 0x7fffffe0U, 0xffffffffU});
        const auto result_in = [&](uint32_t size) {
          Machine machine{{static_cast<uint32_t>(place % size), size, static_cast<uint32_t>(place / size),
                           static_cast<uint32_t>(threads / size), argument}};
          program.run(machine);
          return std::pair(machine.wide, machine.narrow[7]);
        };
        const bool is_same = result_in(block.x) == result_in(new_block.x);
        differs = differs || !is_same;
        RC_LOG() << program.ptx;
        RC_ASSERT(is_same || !occupancy::regrid(freedom, grid, block, new_block));
      }
      proved += freedom.any() ? 1 : 0;
      refuted += differs ? 1 : 0;
    });
  }
  EXPECT_GT(proved, 200);
  EXPECT_GT(refuted, 200);
}

}  // namespace
}  // namespace warpwise::tests
