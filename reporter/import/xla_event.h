#pragma once

#include "reporter/import/chrome_trace.h"

namespace warpwise::reporter::import {

// An event of JAX's or TensorFlow's profiler, as torch.profiler would have written it. Empty for any event
// that is not CUDA's.
std::optional<TraceObject> from_xla_event(const TraceObject& event);

}  // namespace warpwise::reporter::import
