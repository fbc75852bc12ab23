#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace warpwise::formats {

// In the order of a log's columns.
enum class LogColumn : uint8_t {
  kTimestamp,
  kGpuStart,
  kGpuEnd,
  kMethod,
  kGpuTime,
  kCpuTime,
  kGrid2d,
  kGrid3d,
  kBlock,
  kDynamicShared,
  kStaticShared,
  kRegisters,
  kOccupancy,
  kAchievedOccupancy,
  kStream,
  kCacheExecuted,
  kCacheRequested,
  kTransferSize,
  kTransferDirection,
  kTransferHostMemory,
};

// The column's key in a row, which is also its option in a config file, but for "gridsize3d".
std::string_view column_key(LogColumn column);

struct LogOptions {
  std::set<LogColumn> columns = {LogColumn::kMethod, LogColumn::kGpuTime, LogColumn::kCpuTime,
                                 LogColumn::kOccupancy};
  bool csv = false;
  bool enable_on_start = true;
  std::vector<std::string> warnings;  // the log's NV_Warning lines
};

// The variable in force for a suffix such as "_CSV". COMPUTE_PROFILE... is the later spelling of
// CUDA_PROFILE..., and wins unless it is empty.
std::string classic_variable(const std::string& suffix,
                             const std::function<const char*(const char*)>& environment);

// Applies a CUDA_PROFILE_CONFIG file. Nothing in it is fatal: what is wrong becomes a warning.
void apply_log_config(std::string_view text, LogOptions& options);
// Returns false, and adds a warning, if the file cannot be read.
bool apply_log_config_file(const std::string& path, LogOptions& options);

}  // namespace warpwise::formats
