#pragma once

#include <ostream>

#include "reporter/model/summary.h"

namespace warpwise::reporter {

void write_json_report(const Summary& summary, std::ostream& out);

// "exact", "sampled" or "too-short"; empty with no timing at all.
std::string timing_name(Timing timing);
// "measured" or "estimated"; empty with no figure.
std::string achieved_source(const Configuration& configuration);

}  // namespace warpwise::reporter
