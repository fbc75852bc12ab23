#include "reporter/names/stalls.h"

#include <fmt/core.h>

#include <algorithm>

#include "os/framework_module.h"
#include "reporter/model/units.h"

namespace warpwise::reporter {
namespace {

constexpr double kLeastListedStall = 0.05;
constexpr double kMuchDouble = 0.2;

// What says more than the stall's own words.
std::string_view instruction_words(const MainStall& main) {
  const bool is_memory = main.stall == Stall::kMemory;
  const bool is_arithmetic = main.stall == Stall::kArithmetic;
  switch (main.instruction) {
    case wire::INSTRUCTION_LOCAL: return is_memory ? "local memory (spills or arrays)" : "";
    case wire::INSTRUCTION_CONSTANT: return is_memory ? "constant memory" : "";
    case wire::INSTRUCTION_ATOMIC: return is_memory ? "atomics" : "";
    case wire::INSTRUCTION_DOUBLE: return is_arithmetic ? "double-precision arithmetic" : "";
    case wire::INSTRUCTION_SPECIAL: return is_arithmetic ? "special functions or conversions" : "";
    case wire::INSTRUCTION_TENSOR: return is_arithmetic ? "tensor cores" : "";
    case wire::INSTRUCTION_SHUFFLE: return is_arithmetic ? "shuffles" : "";
    default: return "";
  }
}

}  // namespace

std::string place_text(const SourcePlace& place) {
  return fmt::format("{}:{}", os::file_name(place.file), place.line);
}

std::string_view stall_words(Stall stall) {
  constexpr std::array<std::string_view, kStallNames.size()> kWords = {"memory",
                                                                       "shared memory",
                                                                       "barrier",
                                                                       "arithmetic",
                                                                       "divergence or branches",
                                                                       "instruction fetch",
                                                                       "issuing instructions",
                                                                       "shared memory or special functions",
                                                                       "other stalls"};
  return kWords[static_cast<size_t>(stall)];
}

bool works_in_double(const HotLine& line) { return line.double_share >= kMuchDouble; }

std::string why_it_stalls(const HotLine& line) {
  const MainStall& main = line.main;
  std::string text(instruction_words(main).empty() ? stall_words(main.stall) : instruction_words(main));
  if (main.awaited && *main.awaited != line) {
    const bool is_access = main.stall == Stall::kMemory || main.stall == Stall::kSharedMemory;
    text += fmt::format(", for the {} at {}", is_access ? "access" : "result",
                        main.awaited->file == line.file ? fmt::format("line {}", main.awaited->line)
                                                        : place_text(*main.awaited));
  }
  if (works_in_double(line) && main.instruction != wire::INSTRUCTION_DOUBLE)
    text += "; it works in double precision";
  return text;
}

std::string stalls_text(const KernelSamples& samples) {
  std::vector<Stall> stalls;
  for (size_t stall = 0; stall < samples.stalls.size(); ++stall) {
    if (samples.stalls[stall] >= kLeastListedStall) stalls.push_back(static_cast<Stall>(stall));
  }
  std::ranges::stable_sort(stalls, std::greater(), [&](Stall stall) { return samples.share_of(stall); });
  std::vector<std::string> parts;
  parts.reserve(stalls.size());
  for (const Stall stall : stalls)
    parts.push_back(fmt::format("{} {}", percent_text(samples.share_of(stall)), stall_words(stall)));
  return joined(parts, ", ");
}

}  // namespace warpwise::reporter
