#pragma once

#include "reporter/advice/subject.h"

// One file each; docs/advice.md has a section for each code.
namespace warpwise::reporter::advice {

using Check = std::optional<Finding>(const Subject&);

Check partial_warp, small_block, odd_warps, large_block, barrier_block, small_grid, tail_wave, register_limit,
    shared_limit, local_memory, imbalance, low_occupancy, double_precision, layout_conversion, tiny_launches;

struct Rule {
  enum class Goal : uint8_t {
    kUtilisation,  // the same work goes faster, so the busiest unit's headroom bounds the gain
    kLessTraffic,
    kLine,      // samples bound the gain, whatever limits the kernel
    kWholeRun,  // the change is the caller's, whoever wrote the kernel and however little time it takes
  };
  std::string_view code;
  Check* check;
  Goal aim = Goal::kUtilisation;
};

inline constexpr Rule kRules[] = {
    {"partial-warp", partial_warp},
    {"small-block", small_block},
    {"odd-warps", odd_warps},
    {"large-block", large_block},
    {"barrier-block", barrier_block},
    {"small-grid", small_grid},
    {"tail-wave", tail_wave},
    {"register-limit", register_limit},
    {"shared-limit", shared_limit},
    {"local-memory", local_memory, Rule::Goal::kLessTraffic},
    {"imbalance", imbalance},
    {"low-occupancy", low_occupancy},
    {"double-precision", double_precision, Rule::Goal::kLine},
    {"layout-conversion", layout_conversion, Rule::Goal::kWholeRun},
    {"tiny-launches", tiny_launches, Rule::Goal::kWholeRun},
};

}  // namespace warpwise::reporter::advice
