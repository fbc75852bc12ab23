#pragma once

#include <mutex>
#include <vector>

#include "inject/record/recording.h"
#include "inject/stacks/calling_threads.h"

namespace warpwise::inject {

// A thread that samples the threads that call CUDA, for as long as the full mode records.
class HostSampler {
 public:
  explicit HostSampler(Recording& recording) : recording_(recording) {}

  // Does nothing in a Python that cannot be read.
  void start();
  // For the writer. The next sample of each thread then begins a new row.
  void queue_open_rows();

 private:
  // The row that a thread's next sample may join.
  struct OpenRow {
    proto::HostSample row;
    uint64_t calls = 0;  // the thread's, before the row's first sample
  };

  void run();
  template <typename Sampler>
  void sample_with(Sampler& sampler);
  void add(const SharedThread& thread, const proto::HostSample& sample, uint64_t calls);

  Recording& recording_;
  std::mutex mutex_;
  std::vector<OpenRow> open_rows_{calling_threads().size()};
};

}  // namespace warpwise::inject
