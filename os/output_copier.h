#pragma once

#include <atomic>
#include <cstdio>
#include <functional>
#include <string_view>
#include <thread>

namespace warpwise::os {

// A pipe to give a program as its stdout. What comes through goes on to a file, and to a listener.
class OutputCopier {
 public:
  // Throws std::system_error.
  OutputCopier();
  // Waits for what has been written so far.
  ~OutputCopier();
  OutputCopier(const OutputCopier&) = delete;
  OutputCopier& operator=(const OutputCopier&) = delete;

  [[nodiscard]] int descriptor() const { return ends_[1]; }
  // Once the program has started. The listener is called on another thread.
  void start(std::FILE* destination, std::function<void(std::string_view)> listener);

 private:
  int ends_[2] = {};
  std::atomic<bool> is_ending_{false};
  std::thread thread_;
};

}  // namespace warpwise::os
