#pragma once

#include "formats/plan.h"

namespace warpwise::reporter {

// The change to a program's source that does what a rule does: "__restrict__ on in and out".
std::string source_change(const formats::Rule& rule);

}  // namespace warpwise::reporter
