#pragma once

#include <atomic>

#include "inject/cupti/api.h"

namespace warpwise::inject::cupti {

// While CUPTI's profiler is initialised, all of the process's launches are serialised on the host, and 8
// threads launch five times slower. So it is initialised only while some context counts or samples, where
// CUPTI allows that.
class InitialisedProfiler {
 public:
  explicit InitialisedProfiler(const Api& api) : api_(api) {
    load_metric_libraries(api);
    CUpti_Profiler_Initialize_Params initialize{CUpti_Profiler_Initialize_Params_STRUCT_SIZE};
    api.check(api.profiler_initialize(&initialize), "start its profiler");
    ++users_;
  }
  ~InitialisedProfiler() {
    CUpti_Profiler_DeInitialize_Params deinitialize{CUpti_Profiler_DeInitialize_Params_STRUCT_SIZE};
    // In CUDA 12 this call shuts all of CUPTI down, with its callbacks and activity records.
    if (--users_ == 0 && api_.major() >= 13) api_.profiler_deinitialize(&deinitialize);
  }
  InitialisedProfiler(const InitialisedProfiler&) = delete;
  InitialisedProfiler& operator=(const InitialisedProfiler&) = delete;

 private:
  static inline std::atomic<int> users_{0};
  const Api& api_;
};

}  // namespace warpwise::inject::cupti
