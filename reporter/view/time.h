#pragma once

#include "reporter/model/gpu_time.h"

namespace warpwise::reporter {

// "kernels", or for idle time "in host code".
std::string_view part_words(TimePart part);
// What goes before a line that has much of a part: "at", or "before".
std::string_view line_words(const LineCost& line, TimePart part);

}  // namespace warpwise::reporter
