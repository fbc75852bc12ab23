#include "inject/output/relief_thread.h"

#include "inject/platform/own_thread.h"

namespace warpwise::inject {

ReliefThread::ReliefThread() { sem_init(&wake_, 0, 0); }

void ReliefThread::start(std::function<void()> relieve) {
  start_own_thread("warpwise-relief", [this, relieve = std::move(relieve)] {
    for (;;) {
      sem_wait(&wake_);
      const std::lock_guard lock(mutex_);
      if (is_on_duty_) relieve();
    }
  });
}

void ReliefThread::wake() { sem_post(&wake_); }

void ReliefThread::set_on_duty(bool is_on_duty) {
  const std::lock_guard lock(mutex_);
  is_on_duty_ = is_on_duty;
}

void ReliefThread::during(const std::function<void()>& work) {
  set_on_duty(true);
  // The queue wakes both threads only once as it fills, and that may have been before.
  wake();
  work();
  set_on_duty(false);
}

}  // namespace warpwise::inject
