#pragma once

#include <unistd.h>

#include <cstdio>
#include <memory>

#include "tuner/search/target_search.h"

namespace warpwise::cli {

// Says what `tune` is doing: on a terminal in one line that is redrawn, and elsewhere in a line for each run.
class TuningProgress {
 public:
  TuningProgress() = default;
  ~TuningProgress() { clear(); }
  TuningProgress(const TuningProgress&) = delete;
  TuningProgress& operator=(const TuningProgress&) = delete;

  // On a terminal, opens the file for the program's output, which would break that line. Null if there is
  // none.
  std::FILE* open_log(const std::string& path);

  void show_run(size_t number, const std::string& purpose);
  void show_trial(const tuner::TargetSearch& search, std::chrono::nanoseconds budget_left);
  // Before any other message.
  void clear() const;

 private:
  void show(const std::string& text);

  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> log_{nullptr, std::fclose};
  size_t run_ = 0;
  tuner::Clock::time_point shown_;
};

}  // namespace warpwise::cli
