#pragma once

#include <string>
#include <string_view>

namespace warpwise::reporter {

enum class FileKind : uint8_t {
  kTrace,
  kLog,
  kJson,
  kTorchProfiler,
  kNsightSystems,
  kNsightCompute,
  kNvprof
};

// Of a file that starts with these bytes. Throws InputError, with the command that makes a readable file, for
// a profiler's own format or summary.
FileKind kind_of_file(std::string_view start, const std::string& path);

}  // namespace warpwise::reporter
