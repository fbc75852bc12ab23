#pragma once

#include "reporter/model/summary.h"

namespace warpwise::reporter {

std::string render_json(const Summary& summary);

// "exact", "sampled" or "too-short"; empty with no timing at all.
std::string timing_name(Timing timing);
// "measured" or "estimated"; empty with no figure.
std::string achieved_source(const Configuration& configuration);

}  // namespace warpwise::reporter
