#pragma once

#include <string_view>

#include "inject/cupti/memory_calls.h"
#include "proto/call_kind.h"

// Which of the driver's functions get a callback, and what for. A framework makes dozens of other calls for
// each launch, so no others do.
namespace warpwise::inject::cupti {

enum class Role : uint8_t {
  kNone,
  kLaunch,
  kLaunchCooperative,
  kLaunchEx,
  kGraphLaunch,
  kGraphInstantiate,
  kGraphChange,  // which has a callback only with sampled graphs
  kTransfer,
  kOtherWork,   // that the GPU or a stream must wait for, and that is not recorded
  kStreamWait,  // for an event
  kBeginCapture,
  kEndCapture,
  kProfilerStart,
  kProfilerStop,
  kUnload,
  kContextCreate,
  kEventCreate,
  kEventDestroy,
  kEventRecord,
  kElapsedTime,
  kStreamDestroy,
  kLookUp,  // whose callback is turned off and on
};

struct DriverFunction {
  Role role = Role::kNone;
  wire::CallKind timed_as = wire::CALL_OTHER;
  bool per_thread = false;
  bool has_two_addresses = false;  // a copy whose first two parameters are where to and where from
  bool is_blocking_copy = false;   // it returns only when the legacy stream has finished
  MemoryCall memory = MemoryCall::kNone;

  [[nodiscard]] bool is_only_for_counters() const;
  [[nodiscard]] bool is_wanted() const {
    return role != Role::kNone || timed_as != wire::CALL_OTHER || memory != MemoryCall::kNone;
  }
};

// By name, because each function has several ids: one for each version and its _ptsz twin.
DriverFunction driver_function(std::string_view name);

}  // namespace warpwise::inject::cupti
