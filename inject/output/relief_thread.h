#pragma once

#include <semaphore.h>

#include <functional>
#include <mutex>

namespace warpwise::inject {

// Keeps the queue from overflowing while the writer thread waits in CUPTI. Reading samples or counters can
// take seconds, and a graph of short kernels fills the queue in a quarter of one.
class ReliefThread {
 public:
  ReliefThread();
  ReliefThread(const ReliefThread&) = delete;
  ReliefThread& operator=(const ReliefThread&) = delete;

  // After a `wake`, the thread calls `relieve` if the writer thread is inside `during`.
  void start(std::function<void()> relieve);
  void wake();
  // For the writer thread. `work` must not throw, or use what `relieve` does.
  void during(const std::function<void()>& work);

 private:
  void set_on_duty(bool is_on_duty);

  sem_t wake_{};
  std::mutex mutex_;
  bool is_on_duty_ = false;
};

}  // namespace warpwise::inject
