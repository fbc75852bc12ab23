#include "inject/cupti/launch_gate.h"

#include "inject/core/clock.h"
#include "inject/core/thread_state.h"

namespace warpwise::inject::cupti {
namespace {

constexpr uint64_t kMeasurementLimitNs = 3 * kSecond;
constexpr uint64_t kCallLimitNs = 5 * kMillisecond;

}  // namespace

void LaunchGate::enter(uint32_t thread) {
  if (!wait_for(kMeasurementLimitNs, [&] { return try_enter(thread); })) inside_.add(thread, 1);
}

bool LaunchGate::try_hold() {
  return wait_for(kMeasurementLimitNs, [this] { return !closed_.exchange(true); });
}

bool LaunchGate::try_close() {
  if (!try_hold()) return false;
  if (wait_for(kCallLimitNs, [this] { return inside_.sum() == 0; }) && !has_captures()) return true;
  open();
  return false;
}

}  // namespace warpwise::inject::cupti
