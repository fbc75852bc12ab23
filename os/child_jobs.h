#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace warpwise::os {

// Runs job(0) to job(count - 1), each in a child process, on all cores. A job that crashes or outlasts the
// limit has no result. `meanwhile` is called often, and may throw. No other thread may be running.
std::vector<std::optional<std::string>> run_in_children(size_t count,
                                                        const std::function<std::string(size_t)>& job,
                                                        std::chrono::nanoseconds limit,
                                                        const std::function<void()>& meanwhile);

}  // namespace warpwise::os
