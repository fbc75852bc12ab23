#pragma once

#include "formats/plan.h"
#include "tuner/search/strategy.h"

namespace warpwise::tuner {

// The rule of the proved strategy if that has a winner and, before it, that of the fastest unproved one if it
// is faster still. `code` is the kernel's hash.
std::vector<formats::Rule> rules_from(const std::vector<Strategy>& strategies, const Target& target,
                                      const std::string& code);

}  // namespace warpwise::tuner
