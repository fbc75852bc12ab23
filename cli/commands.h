#pragma once

#include "os/application.h"

// One file each. A command returns the exit status, and throws InputError for bad usage or input.
namespace warpwise::cli {

using os::kOwnFailure;
using os::Words;

inline constexpr int kRegression = 1;
inline constexpr int kBadInput = 2;
inline constexpr int kUnsure = 3;

int run_command(const Words& words);
int report_command(const Words& words);
int compare_command(const Words& words);
int occupancy_command(const Words& words);
int tune_command(const Words& words);
int apply_command(const Words& words);
int inspect_command(const Words& words);
int collect_command(const Words& words);
int top_command(const Words& words);
int doctor_command(const Words& words);

}  // namespace warpwise::cli
