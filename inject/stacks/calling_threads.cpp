#include "inject/stacks/calling_threads.h"

#include <array>

#include "inject/nvtx/nvtx.h"
#include "inject/platform/thread_state.h"

namespace warpwise::inject {
namespace {

constinit std::array<SharedThread, 64> shared_threads{};

SharedThread* take_free_place() {
  for (SharedThread& place : shared_threads) {
    if (uint32_t none = 0; place.id.compare_exchange_strong(none, thread_id())) return &place;
  }
  return nullptr;
}

}  // namespace

std::span<const SharedThread> calling_threads() { return shared_threads; }

CallingThread::~CallingThread() {
  thread_state.shared_range = nullptr;
  if (shared_ == nullptr) return;
  shared_->state = 0;
  shared_->backward_caller = nullptr;
  shared_->id = 0;
}

bool CallingThread::note(uintptr_t state, bool is_backward_thread) {
  const bool is_new = !std::exchange(has_sought_room_, true);
  if (is_new) shared_ = take_free_place();
  if (shared_ == nullptr) return false;
  if (is_new) shared_->is_backward_thread = is_backward_thread;
  shared_->state.store(state, std::memory_order_release);
  shared_->calls.store(shared_->calls.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  return is_new;
}

void CallingThread::note_call(Catalog& catalog, uintptr_t state) {
  if (note(state, false)) share_range(catalog, shared_->range);
}

void CallingThread::note_backward_call(uintptr_t state, const SharedThread* caller) {
  note(state, true);
  if (shared_ != nullptr) shared_->backward_caller.store(caller, std::memory_order_relaxed);
}

}  // namespace warpwise::inject
