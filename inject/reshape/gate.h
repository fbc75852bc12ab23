#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace warpwise::inject::reshape {

// Holds the application's other threads off the GPU's memory while trials run on it. Unlike the gate of the
// counters it never lets one through early, which would change the program's result.
class Gate {
 public:
  // Around a call that reads, writes, makes or frees memory on the GPU. It may nest.
  class Passage {
   public:
    explicit Passage(Gate* gate);
    ~Passage();
    Passage(const Passage&) = delete;
    Passage& operator=(const Passage&) = delete;

   private:
    Gate* gate_;
  };

  // False if some call does not return in time.
  bool close(std::chrono::nanoseconds patience);
  void open();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int inside_ = 0;
  bool is_closed_ = false;
};

}  // namespace warpwise::inject::reshape
