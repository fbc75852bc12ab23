#pragma once

#include "inject/record/recording.h"

// Samples a Python thread before there is a recording, until some thread has called CUDA.
namespace warpwise::inject {

// Whether one more thread changes nothing for the process: it has others, or has loaded CUDA, which brings
// its own. A single-threaded one may still want to enter a namespace, which a thread would forbid.
bool may_add_thread();

// For the thread that is to be sampled. Only the first call of a process, and none of its forked children,
// does anything.
void start_sampling_startup();

// For the writer. It queues the samples once, when there will be no more.
void queue_startup_samples(Recording& recording, bool is_last);

}  // namespace warpwise::inject
