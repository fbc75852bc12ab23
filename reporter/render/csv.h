#pragma once

#include "reporter/model/summary.h"
#include "reporter/render/json_value.h"

namespace warpwise::reporter {

// Empty for null.
std::string csv_cell(const Json& value);

// One row for each configuration. If the summary has them, the rows are its lines, its ranks, or each kernel
// in each of its ranges.
std::string render_csv(const Summary& summary);

}  // namespace warpwise::reporter
