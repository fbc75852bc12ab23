#pragma once

#include <ostream>

#include "formats/profile_log_options.h"
#include "reporter/model/summary.h"

namespace warpwise::reporter {

// Writes every launch and copy of the files as a CUDA_PROFILE log, with a header wherever the context
// changes. `summary` is of the same files, and gives the warnings.
void render_profile_log(const std::vector<std::string>& paths, const Summary& summary,
                        formats::LogOptions options, std::ostream& out);

}  // namespace warpwise::reporter
