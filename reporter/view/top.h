#pragma once

#include "reporter/model/latest.h"
#include "reporter/view/section.h"

namespace warpwise::reporter {

// One screen of `top`. `now_ns` is empty for a recording that has ended.
View top_view(const Latest& latest, const std::string& source, std::optional<uint64_t> now_ns);

}  // namespace warpwise::reporter
