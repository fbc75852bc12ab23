#pragma once

#include "reporter/import/profile.h"

namespace warpwise::reporter::import {

// The range and the site of each call, from the ranges, Python frames and operators that enclose it on its
// thread.
struct HostContext {
  struct Placed {
    const Profile::HostEvent* event = nullptr;
    uint32_t range = 0;  // of a range, its own
    uint32_t site = 0;
  };
  // Names in Profile::frames. Either may be 0.
  struct Site {
    uint32_t called = 0;
    uint32_t user = 0;

    auto operator<=>(const Site&) const = default;
  };

  std::vector<Placed> events;      // the calls and the ranges, in order of time
  std::vector<std::string> paths;  // by range, from 1
  std::map<Site, uint32_t> sites;

  // Sorts `host`, into which `events` then points.
  HostContext(std::deque<Profile::HostEvent>& host, const Names& names);
};

}  // namespace warpwise::reporter::import
