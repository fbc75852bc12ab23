#pragma once

#include <cstdint>
#include <string>

namespace warpwise::collector {

// Asks `warpwise collect` for a trace of its streams' last `span_ns`. Throws InputError.
std::string ask_for_recent_trace(const std::string& socket_path, uint64_t span_ns);

}  // namespace warpwise::collector
