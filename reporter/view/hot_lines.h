#pragma once

#include "reporter/view/report.h"

namespace warpwise::reporter {

// A kernel's stalls, and its hot lines with their source. It has no blocks if the recording knows nothing of
// samples.
Section annotated_source(const Summary& summary, const Configuration& kernel, Medium medium);

}  // namespace warpwise::reporter
