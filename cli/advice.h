#pragma once

#include "reporter/model/summary.h"

namespace warpwise::cli {

// Adds the advice. A finding gives a launch to paste only if the kernel's binary is at hand, and its PTX
// proves that the new shape has the same result.
reporter::Summary with_proved_advice(reporter::Summary summary);

}  // namespace warpwise::cli
