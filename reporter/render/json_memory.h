#pragma once

#include "reporter/render/json_value.h"

namespace warpwise::reporter {

// Without `in_full`, only the largest holders are listed.
Json memory_json(const Memory& memory, bool in_full);
// A row for each holder at each peak.
std::string memory_csv(const Summary& summary);

}  // namespace warpwise::reporter
