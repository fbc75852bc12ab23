#pragma once

#include "formats/plan.h"
#include "tuner/search/strategy.h"

namespace warpwise::tuner {

// Fastest first, and each clearly faster than the next: at most one rule that is not exact, the best that
// is, and the best that assumes less than that one. Their gains are those of the trials. `code` is the
// kernel's hash.
std::vector<formats::Rule> rules_from(const std::vector<Strategy>& strategies, const Target& target,
                                      const std::string& code);

}  // namespace warpwise::tuner
