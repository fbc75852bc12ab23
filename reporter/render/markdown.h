#pragma once

#include "reporter/model/summary.h"

namespace warpwise::reporter {

// Where the time went, the costliest lines, and the advice: for a pull request or a job's summary.
std::string render_markdown(const Summary& summary);

}  // namespace warpwise::reporter
