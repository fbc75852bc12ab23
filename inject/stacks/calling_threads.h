#pragma once

#include <atomic>
#include <span>

#include "inject/record/catalog.h"

namespace warpwise::inject {

// What a thread that calls CUDA shows to the library's other threads. Only its owner writes to it.
struct alignas(64) SharedThread {
  std::atomic<uint32_t> id{0};  // 0 if the place is free
  std::atomic<uint32_t> range{0};
  std::atomic<uintptr_t> state{0};  // its PyThreadState, or 0
  std::atomic<uint64_t> calls{0};
  std::atomic<bool> is_backward_thread{false};
  std::atomic<const SharedThread*> backward_caller{nullptr};  // for whom it last worked
};

// In Python, these are only the threads that work for its code. One that finds no free place is left out.
std::span<const SharedThread> calling_threads();

// Keeps the calling thread among those for as long as it lives.
class CallingThread {
 public:
  CallingThread() = default;
  ~CallingThread();
  CallingThread(const CallingThread&) = delete;
  CallingThread& operator=(const CallingThread&) = delete;

  // One of these at each of its CUDA calls.
  void note_native_call() { note(0, false); }
  void note_call(Catalog& catalog, uintptr_t state);
  void note_backward_call(uintptr_t state, const SharedThread* caller);

 private:
  // Returns whether the thread has only now got its place.
  bool note(uintptr_t state, bool is_backward_thread);

  SharedThread* shared_ = nullptr;
  bool has_sought_room_ = false;
};

}  // namespace warpwise::inject
