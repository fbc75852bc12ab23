#pragma once

// The environment variables through which the command, or a user, sets up the library.
// docs/recording.md has the table.
namespace warpwise::os::variables {

inline constexpr const char* kCollector = "WARPWISE_COLLECTOR";
inline constexpr const char* kOutput = "WARPWISE_OUTPUT";
inline constexpr const char* kJob = "WARPWISE_JOB";
inline constexpr const char* kLight = "WARPWISE_LIGHT";
inline constexpr const char* kGraphs = "WARPWISE_GRAPHS";
inline constexpr const char* kCounters = "WARPWISE_COUNTERS";
inline constexpr const char* kCounterBudget = "WARPWISE_COUNTER_BUDGET";
inline constexpr const char* kMemory = "WARPWISE_MEMORY";
inline constexpr const char* kHostSamples = "WARPWISE_HOST_SAMPLES";
inline constexpr const char* kHostSignals = "WARPWISE_HOST_SIGNALS";
inline constexpr const char* kCaptureRange = "WARPWISE_CAPTURE_RANGE";
inline constexpr const char* kParts = "WARPWISE_PARTS";
inline constexpr const char* kDelay = "WARPWISE_DELAY";
inline constexpr const char* kDuration = "WARPWISE_DURATION";
inline constexpr const char* kOrigin = "WARPWISE_ORIGIN";
inline constexpr const char* kCupti = "WARPWISE_CUPTI";
inline constexpr const char* kBufferMib = "WARPWISE_BUFFER_MIB";
inline constexpr const char* kPlan = "WARPWISE_PLAN";
inline constexpr const char* kNvrtc = "WARPWISE_NVRTC";
inline constexpr const char* kTuner = "WARPWISE_TUNER";

}  // namespace warpwise::os::variables
