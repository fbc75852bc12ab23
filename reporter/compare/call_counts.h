#pragma once

#include "reporter/compare/changes.h"
#include "reporter/compare/run_figures.h"
#include "reporter/compare/timing.h"

namespace warpwise::reporter::compare {

// The copies of one direction, the waits or the allocations of one side: an entry for each run.
struct CallCounts {
  std::vector<double> counts, bytes, times_ns;
  bool are_means = false;  // only the totals over several runs are known

  CallCounts(const std::vector<RunFigures>& runs, LineTotal::Kind kind, bool with_idle_time);
  // Of copies, from the totals that every report has.
  CallCounts(const Side& side, LineTotal::Kind kind);
  void scale_by(const RunTimes& scales);
};

// "copies to the host".
std::string_view calls_name(LineTotal::Kind kind, bool is_one = false);

// "200 new copies to the host, 148 ms". It fails from a cost of `material_ns` a run.
std::optional<Change> call_growth(const CallCounts& base, const CallCounts& changed, LineTotal::Kind kind,
                                  double material_ns, double noise_floor, double edge_share);

}  // namespace warpwise::reporter::compare
