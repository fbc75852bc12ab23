#include "inject/reshape/gate.h"

namespace warpwise::inject::reshape {
namespace {

constinit thread_local bool is_inside = false;

}  // namespace

Gate::Passage::Passage(Gate* gate) : gate_(gate == nullptr || is_inside ? nullptr : gate) {
  if (gate_ == nullptr) return;
  std::unique_lock lock(gate_->mutex_);
  gate_->changed_.wait(lock, [&] { return !gate_->is_closed_; });
  ++gate_->inside_;
  is_inside = true;
}

Gate::Passage::~Passage() {
  if (gate_ == nullptr) return;
  const std::lock_guard lock(gate_->mutex_);
  is_inside = false;
  if (--gate_->inside_ == 0) gate_->changed_.notify_all();
}

bool Gate::close(std::chrono::nanoseconds patience) {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  if (changed_.wait_for(lock, patience, [&] { return inside_ == 0; })) return true;
  lock.unlock();
  open();
  return false;
}

void Gate::open() {
  const std::lock_guard lock(mutex_);
  is_closed_ = false;
  changed_.notify_all();
}

}  // namespace warpwise::inject::reshape
