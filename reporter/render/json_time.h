#pragma once

#include "reporter/render/json_value.h"

namespace warpwise::reporter {

Json site_json(const std::optional<CallSite>& site);
// Adds "time", "steps", "findings" and, if the summary has them, "lines".
void add_time_json(Json& report, const Summary& summary);

}  // namespace warpwise::reporter
