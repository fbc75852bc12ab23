#pragma once

#include "doctor/diagnose.h"

namespace warpwise::cli {

// Runs the probe in child processes: alone, and under `warpwise run` in each mode.
doctor::Evidence gather_evidence();

}  // namespace warpwise::cli
