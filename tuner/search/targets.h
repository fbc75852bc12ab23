#pragma once

#include "tuner/search/profile.h"

namespace warpwise::tuner {

// A rule must save this share of the program's GPU time to be worth its risk.
inline constexpr double kLeastSavedShare = 0.005;

// The launches that one search serves: those of one kernel and block, of about one size, or a family, which
// is all the rest of a kernel's.
struct Target {
  struct Shape {
    Dim3 grid;
    Dim3 block;
    bool is_tried = true;  // A family's short launches say little about its time.
  };

  Observed costliest;
  std::vector<Shape> shapes;  // in order
  Dim3 common_grid;           // the largest that divides them all, on each axis
  uint64_t launches = 0;      // that may be tried
  uint64_t total_ns = 0;
  uint32_t any_block_up_to = 0;  // of a family, the threads of its largest block
  bool has_other_streams = false;
  std::vector<SurveyedLaunch> surveyed;

  [[nodiscard]] bool is_family() const { return any_block_up_to != 0; }
  [[nodiscard]] bool has_one_grid() const { return shapes.size() == 1 && !is_family(); }
  // Null unless it serves such a launch.
  [[nodiscard]] const Shape* find(const std::string& kernel, const std::string& gpu, Dim3 grid,
                                  Dim3 block) const;
  // By which the budget is shared.
  [[nodiscard]] double promise_ns() const { return static_cast<double>(total_ns) * costliest.headroom; }
};

// The launches that are worth a search, costliest first.
std::vector<Target> choose_targets(const Profile& profile);

}  // namespace warpwise::tuner
