#pragma once

#include "reporter/analysis/options.h"
#include "reporter/model/latest.h"

namespace warpwise::reporter {

// Summarises the last `span_ns` of GPU work in a trace from ingest::RecentBatches. Throws InputError.
Latest read_latest(const std::string& trace, uint64_t span_ns, const std::vector<Pattern>& collectives);

}  // namespace warpwise::reporter
