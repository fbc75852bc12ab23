// The parts of reading Python and PyTorch that need neither.

#include <sys/mman.h>
#include <sys/syscall.h>

#include "inject/host/python_sampler.h"
#include "inject/platform/recycled.h"
#include "inject/stacks/torch_operators.h"
#include "tests/support/property.h"

namespace warpwise::inject {
namespace {

TEST(TorchOperators, AreNamedAsTorchProfilerNamesThem) {
  const std::pair<const char*, const char*> names[] = {
      {"_ZN2at4_ops10add_Tensor4callERKNS_6TensorE", "aten::add"},
      {"_ZN2at4_ops11add__Tensor4callERNS_6TensorE", "aten::add_"},
      {"_ZN2at4_ops15sum_dim_IntList4callEv", "aten::sum"},
      {"_ZN2at4_ops10batch_norm4callEv", "aten::batch_norm"},
      {"_ZN2at4_ops20batch_norm_elemt_out4callEv", "aten::batch_norm_elemt"},
      {"_ZN2at4_ops4sum_4callEv", "aten::sum_"},
      {"_ZN2at4_ops8_to_copy4callEv", "aten::_to_copy"},
      {"_ZN2at4_ops10add_Tensor10redispatchEv", ""},
      {"_ZN5torch8autograd9generated12MulBackward05applyEv", "MulBackward0"},
      {"_ZN5torch8autograd9generated12MulBackward016apply_with_savedEv", ""},
      {"_ZN5torch8autograd14AccumulateGrad5applyEv", "torch::autograd::AccumulateGrad"},
      {"_ZN2at3cpu3addEv", ""},
      {"_ZN2at4meta4add_Ev", ""},
      {"_ZN2at3cpu8sum_outfEv", ""},
      {"_ZN2at25compositeimplicitautograd10batch_normEv", ""},
      {"_ZN2at4_ops99cut", ""}};
  std::vector<ExportedFunction> of_cpu;
  for (const auto& [symbol, name] : names) of_cpu.push_back({symbol, 100 * of_cpu.size(), 50});
  const ExportedFunction of_cuda[] = {{"_ZN2at4cuda20batch_norm_elemt_outEv"}};
  const TorchOperators operators(of_cpu, of_cuda);
  for (size_t at = 0; at < std::size(names); ++at) {
    EXPECT_EQ(operators.name_at(100 * at), names[at].second);
    EXPECT_EQ(operators.name_at(100 * at + 49), names[at].second);
    EXPECT_EQ(operators.name_at(100 * at + 50), "");
  }
}

TEST(Recycled, ACacheGoesToTheNextOwnerAndNeverToTwo) {
  struct Cache {
    int known = 0;
  };
  Recycled<Cache>().get().known = 7;
  Recycled<Cache> next;
  Recycled<Cache> other;
  EXPECT_EQ(next.get().known, 7);
  EXPECT_EQ(other.get().known, 0);
}

TEST(ThreadWait, IsReadFromWhatLinuxSays) {
  EXPECT_EQ(parse_thread_wait("running\n").kind, ThreadWait::kRunning);
  EXPECT_EQ(parse_thread_wait("").kind, ThreadWait::kUnknown);
  for (const char* text : {"-1 0x7ffc 0x7f00\n", "0 0x3 0x7f48 0x20000 0x0 0x0 0x0 0x7fff 0x7f48\n"}) {
    EXPECT_EQ(parse_thread_wait(text).kind, ThreadWait::kBlocked);
    EXPECT_EQ(parse_thread_wait(text).futex, 0);
    EXPECT_EQ(parse_thread_wait(text).instruction >> 8, 0x7f);
  }
  EXPECT_EQ(parse_thread_wait(std::to_string(SYS_futex) + " 0x55d0c0de 0x89 0x0\n").futex, 0x55d0c0de);
}

TEST(StandingFrames, AreThoseThatBothReadingsShare) {
  tests::expect_always([] {
    std::vector<PythonFrame> shared;
    for (uint32_t count = tests::any(0, 6); count > 0; --count) shared.push_back({count, count, count});
    std::array<std::vector<PythonFrame>, 2> readings{shared, shared};
    if (!shared.empty()) readings[1].front().offset += tests::any(0, 1);
    for (const uintptr_t code : {100, 101})
      readings[code % 2].insert(readings[code % 2].begin(), tests::any(0, 3), {50, code});
    RC_ASSERT(std::ranges::equal(standing_frames(readings[0], readings[1]), shared));
  });
}

TEST(BufferedMemory, ReadsAcrossPagesAndFailsWhereNoneIsMapped) {
  constexpr size_t kPage = 4096;
  constexpr size_t kBytes = 8 * kPage;
  auto* bytes = static_cast<uint8_t*>(
      mmap(nullptr, kBytes + kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(bytes + kBytes, kPage, PROT_NONE), 0);
  for (size_t at = 0; at < kBytes; ++at) bytes[at] = static_cast<uint8_t>(at % 251);
  BufferedMemory memory;
  OwnMemory direct;
  const auto start = reinterpret_cast<uintptr_t>(bytes);
  tests::expect_always([&] {
    const uintptr_t address = start + tests::any(1, 7) * kPage - 16 + tests::any(0, 32);
    RC_ASSERT(value_at(memory, address) == value_at(direct, address));
  });
  EXPECT_FALSE(memory.has_failed);
  for (const uintptr_t address : {uintptr_t{8}, start + kBytes, start + kBytes - 4}) {
    memory.refresh();
    EXPECT_EQ(value_at(memory, address), 0);
    EXPECT_TRUE(memory.has_failed);
  }
  munmap(bytes, kBytes + kPage);
}

}  // namespace
}  // namespace warpwise::inject
