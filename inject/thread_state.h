#pragma once

#include <atomic>
#include <cstdint>

// The little that every launch reads. A framework runs so much code between two launches that each cache line
// touched here is a miss, so it is kept in two.
namespace warpwise::inject {

class Lane;
class Session;
namespace reshape {
struct Reshaper;
}

struct ThreadState {
  bool in_library = false;    // CUDA calls are the library's own, so hooks and callbacks let them pass
  bool in_hook = false;       // the interposer is passing on a call
  bool claimed = false;       // CUPTI's callback has taken that call as its own to record
  bool is_reshaping = false;  // the interposer is passing on a call that a plan or the tuner has seen
  bool has_new_range = false;
  uint32_t range = 0;
  uint64_t range_changes = 0;  // the process's, when `range` was looked up
  Lane* lane = nullptr;
};
// Any other model costs a call at each use. If the library is not preloaded, all its thread-local data must
// then fit in the little room that the C library keeps for this.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadState thread_state;

struct alignas(64) ProcessState {
  // Rises whenever something that a thread remembers of a launch may have stopped being true.
  std::atomic<uint64_t> epoch{1};
  std::atomic<uint64_t> range_changes{0};
  std::atomic<Session*> recording{nullptr};
  std::atomic<reshape::Reshaper*> reshaper{nullptr};
  std::atomic<bool> has_many_contexts{false};  // or may have: there are several GPUs, or it has made one
  std::atomic<int> captures{0};                // that the interposer has seen begin and not end
};
inline constinit ProcessState process_state;

}  // namespace warpwise::inject
