#pragma once

#include <algorithm>
#include <cstdint>

namespace warpwise::reporter {

// A span of time in each run, counted from its first launch.
struct Window {
  uint64_t from_ns = 0;
  uint64_t to_ns = UINT64_MAX;
  bool is_unix_time = false;  // and not counted from a launch

  [[nodiscard]] bool is_whole() const { return from_ns == 0 && to_ns == UINT64_MAX; }
  [[nodiscard]] bool holds(uint64_t start_ns, uint64_t origin_ns) const {
    return !is_after(start_ns, origin_ns) && counted(start_ns, origin_ns) < to_ns;
  }
  // Whether it opens later than that.
  [[nodiscard]] bool is_after(uint64_t start_ns, uint64_t origin_ns) const {
    return counted(start_ns, origin_ns) < from_ns;
  }

 private:
  [[nodiscard]] uint64_t counted(uint64_t time_ns, uint64_t origin_ns) const {
    return is_unix_time ? time_ns : time_ns - std::min(time_ns, origin_ns);
  }
};

}  // namespace warpwise::reporter
