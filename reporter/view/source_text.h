#pragma once

#include "reporter/model/kernel_samples.h"

namespace warpwise::reporter {

struct SourceText {
  std::vector<std::string> lines;  // with spaces for tabs
  std::string why_none;            // completes a sentence about the file
};

// The file of a line, if it is on this machine and is what the kernel was compiled from.
SourceText source_of(const HotLine& line, uint64_t sampled_at_ns);

}  // namespace warpwise::reporter
