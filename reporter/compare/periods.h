#pragma once

#include "reporter/compare/run_figures.h"
#include "reporter/compare/timing.h"

namespace warpwise::reporter::compare {

// A period of time in each run, and its parts.
struct Periods {
  RunTimes all_ns, kernels_ns, copies_ns, communication_ns, exposed_ns;
  RunTimes waking_ns;  // idle, with the host still in a wait or a copy's call

  void add(uint64_t time_ns, const TimeParts& parts);
  void leave_out_kernels_growth(const Periods& before);
  [[nodiscard]] double host_share() const { return 1 - mean_of(kernels_ns) / mean_of(all_ns); }
};

// Every run must have the figures that these read.
Periods steps_of(const std::vector<RunFigures>& runs);
// A busy host lengthens most steps by much and at random, which hides a slowdown of the program's own code.
// So this is the typical step's GPU work, with the host code of the least disturbed steps.
Periods undisturbed_steps_of(const std::vector<RunFigures>& runs);
Periods windows_of(const std::vector<RunFigures>& runs, bool without_warm_up);

// Copies count too.
bool has_more_waits(const std::vector<RunFigures>& before, const std::vector<RunFigures>& after);
// Other work on the host only ever adds time, to some runs far more than to others, and mostly where the
// program's thread must get a core back. Empty if a slowdown does not look like that.
std::string sign_of_busy_host(const Periods& before, const Periods& after, double threshold, bool waits_more);

}  // namespace warpwise::reporter::compare
