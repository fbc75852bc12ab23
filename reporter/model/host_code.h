#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "proto/events.pb.h"
#include "reporter/model/call_site.h"

// What the host did during a GPU's idle time in host code, from samples of its threads.
namespace warpwise::reporter {

// As in JSON, such as "gil".
inline std::string_view state_name(wire::HostState state) {
  constexpr std::string_view kNames[] = {"unknown", "running", "gil",  "gc",    "loader",
                                         "io",      "compile", "torn", "import"};
  static_assert(std::size(kNames) == wire::HostState_ARRAYSIZE);
  return kNames[state];
}

// As in a sentence, such as "waiting for the GIL".
inline std::string_view state_words(wire::HostState state) {
  constexpr std::string_view kWords[] = {
      "in an unknown state", "running",          "waiting for the GIL",
      "collecting garbage",  "in a data loader", "blocked in I/O, a sleep or a lock",
      "compiling",           "not readable",     "importing"};
  static_assert(std::size(kWords) == wire::HostState_ARRAYSIZE);
  return kWords[state];
}

// The innermost place that a large share of some samples have in common.
struct Hotspot {
  CallSite place;                 // Its line is 0 if the samples are spread over the function.
  std::optional<CallSite> users;  // if that is in a package, the user's line around it
  double share = 0;
};

struct HostActivity {
  wire::HostState state = wire::HOST_UNKNOWN;
  uint64_t samples = 0;
  double share = 0;                // of the time in question
  std::optional<Hotspot> hotspot;  // under the GIL, that of the thread that held it
  bool has_places = true;          // No sample of native code has one where the system allows no perf events.
};

struct HostProfile {
  uint64_t samples = 0;
  uint64_t torn_samples = 0;  // which were dropped
  // Each with its nanoseconds, the longest first. They add up to the time in host code. Empty if there are
  // too few samples.
  std::vector<std::pair<HostActivity, uint64_t>> activities;

  // The known state of over half of the time, or null.
  [[nodiscard]] const HostActivity* majority() const {
    const HostActivity* first = activities.empty() ? nullptr : &activities.front().first;
    return first != nullptr && first->share > 0.5 && first->state != wire::HOST_UNKNOWN ? first : nullptr;
  }
};

}  // namespace warpwise::reporter
