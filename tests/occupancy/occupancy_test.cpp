#include <cuda_occupancy.h>

#include "occupancy/estimate.h"
#include "occupancy/gpus.h"
#include "occupancy/observed.h"
#include "occupancy/obstacle.h"
#include "occupancy/suggest.h"
#include "tests/support/property.h"

namespace warpwise::occupancy {
namespace {

using tests::any;
using tests::any_of;
using tests::expect_always;

Limits limits_of(const char* gpu) { return find_limits(find_gpu(gpu).value().capability).value(); }

Demand any_demand(const Limits& limits) {
  return {any(1, limits.max_threads_per_block), any(1, limits.max_registers_per_thread) >> any(0, 2),
          any(0, limits.max_shared_bytes_per_block) >> any(0, 8)};
}

int toolkit_blocks(const Limits& limits, const Demand& demand) {
  cudaOccDeviceProp device;
  device.computeMajor = static_cast<int>(limits.capability / 10);
  device.computeMinor = static_cast<int>(limits.capability % 10);
  device.maxThreadsPerBlock = static_cast<int>(limits.max_threads_per_block);
  device.maxThreadsPerMultiprocessor = static_cast<int>(limits.max_warps_per_sm * kWarpThreads);
  device.regsPerBlock = static_cast<int>(limits.max_registers_per_block);
  device.regsPerMultiprocessor = static_cast<int>(limits.registers_per_sm);
  device.warpSize = kWarpThreads;
  device.sharedMemPerBlock = 48 << 10;
  device.sharedMemPerMultiprocessor = limits.shared_bytes_per_sm;
  device.sharedMemPerBlockOptin = limits.max_shared_bytes_per_block;
  device.reservedSharedMemPerBlock = limits.reserved_shared_bytes;
  device.numSms = 1;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = INT_MAX;
  kernel.numRegs = static_cast<int>(demand.registers);
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = demand.shared_bytes;
  kernel.numBlockBarriers = static_cast<int>(demand.barriers);
  const cudaOccDeviceState state;
  cudaOccResult result{};
  const auto status = cudaOccMaxActiveBlocksPerMultiprocessor(
      &result, &device, &kernel, &state, static_cast<int>(demand.threads), demand.shared_bytes);
  return status == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : -1;
}

TEST(Occupancy, AgreesWithTheToolkitFrom30On) {
  expect_always([] {
    for (const Limits& limits : all_limits()) {
      if (limits.capability < 30) continue;
      Demand demand = any_demand(limits);
      demand.barriers = any(0, 16) >> any(0, 4);
      const int expected = toolkit_blocks(limits, demand);
      // An older toolkit does not know the newest GPUs.
      if (expected < 0 && limits.capability > 90) continue;
      RC_LOG() << limits.capability << '\n';
      RC_ASSERT(static_cast<int>(calculate(limits, demand).blocks_per_sm) == expected);
    }
  });
}

TEST(Occupancy, KnownAnswersHold) {
  EXPECT_EQ(calculate(limits_of("Tesla C870"), {192, 20}).blocks_per_sm, 2);
  EXPECT_EQ(calculate(limits_of("Tesla C870"), {192, 20}).fraction(), 0.5);
  EXPECT_EQ(calculate(limits_of("C2075"), {768, 16}).fraction(), 1);
  EXPECT_EQ(calculate(limits_of("h100"), {257, 32}).warps_per_block, 9);
  EXPECT_EQ(calculate(limits_of("RTX 3080"), {256, 40}).limiters(),
            (std::vector{Resource::kWarps, Resource::kRegisters}));
}

TEST(Occupancy, NoBlockFitsExactlyWhenThereIsAnObstacle) {
  expect_always([] {
    for (const Limits& limits : all_limits()) {
      const Demand demand{any(1, 1100), any(0, 270) >> any(0, 3), any(0, 250'000) >> any(0, 6)};
      const auto obstacle = find_obstacle(limits, {.block = {demand.threads},
                                                   .registers = demand.registers,
                                                   .static_shared_bytes = demand.shared_bytes});
      RC_ASSERT((calculate(limits, demand).blocks_per_sm == 0) == obstacle.has_value());
    }
  });
}

TEST(Suggestion, TheNextStepIsTheLeastThatGainsABlock) {
  expect_always([] {
    const Limits limits = any_of(all_limits());
    const Demand demand = any_demand(limits);
    const uint32_t blocks = calculate(limits, demand).blocks_per_sm;
    if (const auto step = fewer_registers(limits, demand)) {
      RC_ASSERT(step->occupancy.blocks_per_sm > blocks);
      RC_ASSERT(
          calculate(limits, {demand.threads, static_cast<uint32_t>(step->value) + 1, demand.shared_bytes})
              .blocks_per_sm == blocks);
    }
    if (const auto step = less_shared(limits, demand)) {
      RC_ASSERT(step->occupancy.blocks_per_sm > blocks);
      RC_ASSERT(calculate(limits, {demand.threads, demand.registers, step->value + 1}).blocks_per_sm ==
                blocks);
    }
  });
}

TEST(Suggestion, AShapeCoversItsProblemAndIsLegal) {
  expect_always([] {
    const Limits limits = any_of(all_limits().subspan(4));
    const Extent problem = {any(1, 60'000), any(1, 60'000) >> any(0, 16) | 1, any(1, 500) >> any(0, 12) | 1};
    const uint32_t threads = kWarpThreads * any(1, 32);
    const Shape shape = shape_for(limits, problem, threads).value();
    RC_ASSERT(shape.block.volume() == threads);
    RC_ASSERT(!find_obstacle(limits, {.grid = shape.grid, .block = shape.block}));
    for (size_t axis = 0; axis < 3; ++axis)
      RC_ASSERT(extent_of(shape.grid, shape.block)[axis] >= problem[axis]);
  });
}

TEST(Estimate, IsPositiveAndAtMostTheTheoretical) {
  expect_always([] {
    const Limits limits = any_of(all_limits());
    const Occupancy occupancy = observe(limits, any_demand(limits), {}).occupancy.value();
    const double estimate =
        estimate_achieved(occupancy, any(1, 200), any(1, 1 << 20) >> any(0, 20) | 1, any(0, 1 << 20));
    RC_ASSERT(estimate > 0 && estimate <= occupancy.fraction() + 1e-12);
  });
}

TEST(Gpus, AreFoundAsPeopleAndDriversWriteThem) {
  for (const Gpu& gpu : all_gpus()) {
    EXPECT_EQ(find_gpu(gpu.name).value().name, gpu.name);
    EXPECT_TRUE(find_limits(gpu.capability)) << gpu.name;
  }
  const std::pair<const char*, const char*> spellings[] = {
      {"NVIDIA H100 80GB HBM3", "H100"}, {"h100-pcie-80gb", "H100 PCIe"},
      {"A100-PCIE-40GB", "A100"},        {"Tesla V100-SXM2-16GB", "Tesla V100"},
      {"rtx4090", "GeForce RTX 4090"},   {" JETSON  tx2", "Jetson TX2"}};
  for (const auto& [written, name] : spellings) EXPECT_EQ(find_gpu(written).value_or(FoundGpu{}).name, name);
  EXPECT_EQ(find_gpu("NVIDIA Thor").value().capability, 110);
  EXPECT_FALSE(find_gpu(""));
  EXPECT_FALSE(find_gpu("RTX 4095"));
}

TEST(Gpus, HaveTheirOwnNumberOfSmsOrNone) {
  for (const auto& [name, sms] :
       std::map<std::string, uint32_t>{{"RTX 2060 12GB", 34},
                                       {"RTX 2060", 30},
                                       {"rtx 3050 6 GB", 18},
                                       {"RTX 3050 4GB", 0},
                                       {"RTX 3060 8GB", 28},
                                       {"NVIDIA GB200", 152},
                                       {"NVIDIA H200 NVL", 132},
                                       {"NVIDIA RTX PRO 6000 Blackwell Server Edition", 188},
                                       {"NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", 188},
                                       {"NVIDIA A100-PG509-200", 108},
                                       {"NVIDIA GH200 144G HBM3e", 132},
                                       {"NVIDIA B300 SXM6 AC", 148},
                                       {"Tesla V100S-PCIE-32GB", 80},
                                       {"NVIDIA GeForce RTX 4090 Laptop GPU", 76},
                                       {"NVIDIA GeForce RTX 3050 6GB Laptop GPU", 20},
                                       {"NVIDIA GeForce RTX 3050 Laptop GPU", 0},
                                       {"Quadro RTX 4000 with Max-Q Design", 40},
                                       {"NVIDIA RTX 2000 Ada Generation Laptop GPU", 24},
                                       {"NVIDIA A100-SXM4-40GB MIG 1g.5gb", 14},
                                       {"NVIDIA H100 80GB HBM3 MIG 3g.40gb", 60},
                                       {"NVIDIA H100 80GB HBM3 MIG 1g.10gb", 16},
                                       {"NVIDIA H100 80GB HBM3 MIG 1g.10gb+me", 16},
                                       {"NVIDIA H100 80GB HBM3 MIG 1g.20gb", 26},
                                       {"NVIDIA H100 80GB HBM3 MIG 1c.3g.40gb", 0},
                                       {"H100 MIG 1g", 0},
                                       {"NVIDIA H100 PCIe MIG 1g.20gb", 14},
                                       {"NVIDIA H100 NVL MIG 1g.24gb", 26},
                                       {"NVIDIA H200 MIG 1g.18gb", 16},
                                       {"NVIDIA H200 MIG 1g.35gb", 26},
                                       {"NVIDIA A100 80GB PCIe MIG 1g.20gb", 14},
                                       {"NVIDIA Thor", 0},
                                       {"Jetson AGX Thor", 20},
                                       {"Orin (nvgpu)", 0},
                                       {"NVIDIA B200 MIG 1g.23gb", 0}}) {
    ASSERT_TRUE(find_gpu(name)) << name;
    EXPECT_EQ(find_gpu(name).value().sms.value_or(0), sms) << name;
  }
  EXPECT_EQ(find_gpu("RTX 2060").value().note,
            "Cards of this name differ in their SMs: the GeForce RTX 2060 12GB has 34.");
  EXPECT_EQ(find_gpu("NVIDIA H100 80GB HBM3").value().note, "");
  EXPECT_EQ(find_gpu("H100 MIG 1g.20gb").value().note, "");
}

TEST(Capability, IsReadInEverySpelling) {
  for (const char* text : {"9.0", "90", "sm_90", "SM_90a", "compute_90", "9.0a"})
    EXPECT_EQ(parse_capability(text), 90) << text;
  EXPECT_EQ(parse_capability("12.1"), 121);
  for (const char* text : {"", "sm_", "9", "8.66", "x86"}) EXPECT_FALSE(parse_capability(text)) << text;
}

}  // namespace
}  // namespace warpwise::occupancy
