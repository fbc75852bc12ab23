#pragma once

#include <ostream>

#include "reporter/render/json_value.h"
#include "reporter/view/report.h"

namespace warpwise::reporter {

void write_json_report(const Summary& summary, std::ostream& out, Grouping by = Grouping::kKernel);

// The parts of that report which the page's data or the CSV have too. The head has all members that come
// before "time".
Json report_head(const Summary& summary);
Json configuration_json(const Configuration& entry);
Json finding_json(const Finding& finding, const Configuration& configuration);
Json run_finding_json(const Finding& finding, const Summary& summary);
Json graph_json(const Graph& graph);
Json rank_json(const Rank& rank);

// "exact", "sampled" or "too-short"; empty with no timing at all.
std::string timing_name(Timing timing);
// "measured" or "estimated"; empty with no figure.
std::string achieved_source(const Configuration& configuration);

}  // namespace warpwise::reporter
