#pragma once

#include "inject/record/recording.h"

// Samples a Python thread before there is a recording, until some thread has called CUDA.
namespace warpwise::inject {

// Begins to sample the calling thread, or goes on after a fork, if one more thread can do the process no
// harm. A forked child of a process that was sampled is not.
void sample_startup();

// For the writer. It queues the samples once, when there will be no more.
void queue_startup_samples(Recording& recording, bool is_last);

}  // namespace warpwise::inject
