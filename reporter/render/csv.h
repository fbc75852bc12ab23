#pragma once

#include "reporter/model/summary.h"

namespace warpwise::reporter {

// One row for each configuration or, if the summary has ranges, for each kernel in each range.
std::string render_csv(const Summary& summary);

}  // namespace warpwise::reporter
