#pragma once

#include <algorithm>

#include "tests/reporter/trace_builder.h"

namespace warpwise::tests {

// The trace of one thread that feeds one stream. Times are in microseconds, and a line is one of app.cu.
class ModelledRun {
 public:
  explicit ModelledRun(uint32_t pid = 1, std::optional<uint32_t> rank = std::nullopt) {
    trace_.process(pid, rank).sites(20);
  }

  void host_code(uint64_t time) { host_ns_ += 1000 * time; }
  void launch(uint32_t line, uint64_t time, TestKernel kernel = kSolve) {
    const proto::Submission submission = submit(line, time);
    trace_.add({.configuration = kernel,
                .start_ns = gpu_ns_ - 1000 * time,
                .duration_ns = 1000 * time,
                .host_ns = kCallNs,
                .submission = submission});
  }
  // It blocks, unless the memory is pinned.
  void copy(uint32_t line, wire::TransferKind kind, uint64_t bytes, uint32_t flags = 0) {
    const bool is_pinned = (flags & wire::TRANSFER_PINNED) != 0;
    const uint64_t time = 1 + bytes / (is_pinned ? 50'000 : 10'000);
    const proto::Submission submission = submit(line, time);
    if (!is_pinned) host_ns_ = gpu_ns_;
    trace_.copy({.start_ns = gpu_ns_ - 1000 * time,
                 .duration_ns = 1000 * time,
                 .flags = flags,
                 .kind = kind,
                 .host_ns = host_ns_ - submission.start_ns,
                 .bytes = bytes,
                 .submission = submission});
  }
  // A wait and a free take `time` once the GPU has finished.
  void call(uint32_t line, wire::CallKind kind, uint64_t time) {
    const uint64_t start_ns = host_ns_;
    if (kind == wire::CALL_WAIT || kind == wire::CALL_FREE) host_ns_ = std::max(host_ns_, gpu_ns_);
    host_code(time);
    trace_.call({kThread, start_ns, host_ns_ - start_ns, kind, line});
  }
  template <typename Body>
  void in_range(const std::string& name, Body body) {
    wire::Range& range = *trace_.batch().add_ranges();
    const auto id = static_cast<uint32_t>(trace_.batch().ranges_size());
    range.set_id(id);
    range.set_path(name);
    const uint64_t start_ns = host_ns_;
    body();
    trace_.span({id, start_ns, host_ns_ - start_ns, kThread, static_cast<uint32_t>(name.size())});
  }

  std::string bytes() { return trace_.ends().bytes(); }

 private:
  static constexpr uint32_t kThread = 7;
  static constexpr uint64_t kCallNs = 4000;

  proto::Submission submit(uint32_t line, uint64_t time) {
    const proto::Submission submission{kThread, line, host_ns_};
    host_ns_ += kCallNs;
    gpu_ns_ = std::max(gpu_ns_, host_ns_) + 1000 * time;
    return submission;
  }

  TraceBuilder trace_;
  uint64_t host_ns_ = 1'000'000;
  uint64_t gpu_ns_ = 0;
};

}  // namespace warpwise::tests
