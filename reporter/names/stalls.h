#pragma once

#include "reporter/model/kernel_samples.h"

namespace warpwise::reporter {

// "radar.cu:39".
std::string place_text(const SourcePlace& place);
// "shared memory".
std::string_view stall_words(Stall stall);
// "memory, for the access at line 38".
std::string why_it_stalls(const HotLine& line);
// "70% memory, 20% arithmetic".
std::string stalls_text(const KernelSamples& samples);

// Whether arithmetic in double precision is a large part of what the line does.
bool works_in_double(const HotLine& line);

}  // namespace warpwise::reporter
