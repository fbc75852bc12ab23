#pragma once

#include <cstddef>

#include "reporter/analysis/window.h"
#include "reporter/model/pattern.h"

namespace warpwise::reporter {

struct ReadOptions {
  Window window;
  bool files_are_runs = false;
  bool by_range = false;
  bool by_rank = false;
  bool by_line = false;
  bool by_call = false;
  bool with_time = true;      // where the time went, which takes as long as all the rest
  bool with_memory = true;    // which needs the time too
  bool with_charts = false;   // activity over time, histograms, and NVTX ranges unless there are too many
  bool for_timeline = false;  // so a file with no start times is refused
  size_t jobs = 0;            // files read at once; 0 for as many as suit the machine
  size_t max_grids = kMaxDistinctGrids;
  std::vector<Pattern> collectives;  // the user's own kernels that communicate
};

}  // namespace warpwise::reporter
