#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "proto/events.pb.h"

// Where the warps of a kernel were found, and why they did not go on.
namespace warpwise::reporter {

enum class Stall : uint8_t {
  kMemory,
  kSharedMemory,
  kBarrier,
  kArithmetic,
  kDivergence,
  kInstructionFetch,
  kIssue,
  kOnChip,  // shared memory or a special function, where the machine code that tells them apart is unknown
  kOther
};
inline constexpr std::array<std::string_view, 9> kStallNames = {
    "memory", "shared_memory", "barrier", "arithmetic", "divergence", "instruction_fetch",
    "issue",  "on_chip",       "other"};
constexpr std::string_view name_of(Stall stall) { return kStallNames[static_cast<size_t>(stall)]; }

struct SourcePlace {
  std::string file;
  uint32_t line = 0;

  auto operator<=>(const SourcePlace&) const = default;
};

// The largest stall of a line or of a kernel.
struct MainStall {
  Stall stall = Stall::kOther;
  double share = 0;  // of the line's or the kernel's samples
  // These two are known where they have half of that stall's samples.
  wire::Instruction instruction = wire::INSTRUCTION_UNKNOWN;
  std::optional<SourcePlace> awaited;
};

struct HotLine : SourcePlace {
  double share = 0;  // of the kernel's samples
  MainStall main;
  double double_share = 0;  // of the instructions that it issued
  // Of its file when that was compiled. Both are 0 if unknown.
  uint64_t file_bytes = 0;
  uint64_t file_modified_s = 0;
};

struct KernelSamples {
  // With fewer, a share could be over five points off.
  static constexpr uint64_t kLeast = 400;

  uint64_t count = 0;
  // The rest is known only if it has enough.
  uint64_t time_ns = 0;  // of the first
  std::array<double, kStallNames.size()> stalls{};
  MainStall main;
  double issue_rate = 0;      // of the schedulers that had a warp
  double pipeline_waits = 0;  // the share that waited for a busy arithmetic pipeline, or for a warp group
  double queue_waits = 0;     // the share that waited for room in a queue of loads, stores or textures
  bool uses_warp_groups = false;
  std::vector<HotLine> lines;  // hottest first, down to half a percent

  [[nodiscard]] bool has_enough() const { return count >= kLeast; }
  [[nodiscard]] double share_of(Stall stall) const { return stalls[static_cast<size_t>(stall)]; }
};

}  // namespace warpwise::reporter
