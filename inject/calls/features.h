#pragma once

#include "inject/graphs/graph_sampler.h"
#include "inject/light/launch_timer.h"
#include "inject/light/thread_launch_cache.h"
#include "inject/memory/memory_recorder.h"
#include "inject/record/recording.h"

namespace warpwise::inject {

// The features that have state, as CUPTI's callbacks and the interposer reach them. The Session owns this.
struct Features {
  // Null whenever Recording::active() is.
  static Features* active() { return process_state.features.load(std::memory_order_acquire); }

  Recording& recording;
  LaunchTimer launch_timer{recording.catalog, recording.queue, recording.settings.writes_log};
  ThreadLaunchCaches launch_caches{recording.queue, recording.window};
  GraphRecords graph_records{recording.queue, recording.settings.buffer_bytes / 4};
  GraphSampler graph_sampler{recording, graph_records};
  MemoryRecorder memory{recording};
};

}  // namespace warpwise::inject
