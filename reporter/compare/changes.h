#pragma once

#include "reporter/compare/work.h"

namespace warpwise::reporter::compare {

// A difference that has no noise in it.
struct Change {
  enum class Level : uint8_t { kShown, kWarning, kUnsure, kFailure };

  std::string gate;
  std::string text;  // "registers 32 to 48"
  Level level = Level::kShown;
  bool may_be_new_kernel = false;  // one of the same name, so that this must not fail
};
std::string_view level_name(Change::Level level);

// What differs in a kernel's shape, resources and launch count. What always fails is marked a failure.
std::vector<Change> exact_changes(const Match& match, const Work& work = {});

// The kernel's launches in each run.
std::vector<uint64_t> launches_by_run(const Configurations& kernel, size_t runs);

// One figure of a kernel on both sides, each empty where it is unknown. Of several, a side shows the worst.
struct FigurePair {
  std::string label;
  std::string base;
  std::string changed;
};
std::vector<FigurePair> contrasts(const Match& match);

}  // namespace warpwise::reporter::compare
