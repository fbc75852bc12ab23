#pragma once

#include "formats/plan.h"
#include "tuner/search/runner.h"

// The plan's record of all that was tried on one launch.
namespace warpwise::tuner {

formats::Search start_log(const OfferedLaunch& launch);

// Adds the trial with its theoretical occupancy, in place of any earlier one of that variant. Trials on a
// launch with another shape than the log's are left out.
void log_trial(formats::Search& log, formats::Trial trial, const OfferedLaunch& launch,
               const Description& kernel);

}  // namespace warpwise::tuner
