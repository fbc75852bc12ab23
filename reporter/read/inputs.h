#pragma once

#include <string>
#include <vector>

#include "proto/batch_stream.h"
#include "reporter/analysis/options.h"
#include "reporter/analysis/recording.h"
#include "reporter/read/duplicates.h"
#include "reporter/read/input.h"

namespace warpwise::reporter {

// Reads traces, logs and other profilers' files, several at once, and merges them in the order given. So the
// result does not depend on how many are read at once.
Recording read_recording(const std::vector<std::string>& paths, const ReadOptions& options);

// Reads and summarises. The summary has no advice yet.
Summary read_summary(const std::vector<std::string>& paths, const ReadOptions& options);
// The same for one file that is open already, as a pipe can be opened only once.
Summary read_summary(Input& input, const ReadOptions& options, DuplicateCheck& duplicates);

}  // namespace warpwise::reporter
