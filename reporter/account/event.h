#pragma once

#include <cstdint>

#include "proto/tables.h"
#include "reporter/model/end_of.h"

namespace warpwise::reporter::account {

// Something that a process did, in 64 bytes: a hundred thousand are held at a time.
struct Event {
  enum class Kind : uint8_t {
    kKernel,
    kGraph,
    kCopy,
    kUntimedWork,  // of which only the time of its call is known
    kCall,
    kHeld,
    kUnrecorded,
    kSpan,
    kHostSample
  };

  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  // The call that submitted GPU work. Where `thread` is 0 only its length is known, and it is placed at 0.
  uint64_t call_ns = 0;
  uint64_t call_end_ns = 0;
  uint64_t bytes = 0;  // of a kernel, the id of its configuration; of a whole graph, how many kernels it ran
  uint32_t thread = 0;
  uint32_t site_cost = 0;  // its place in SiteCosts
  uint32_t range = 0;      // its place in the process's folded range names; 0 for none
  uint32_t key = 0;        // equal for the work that a loop repeats
  uint32_t device = 0;
  Kind kind = Kind::kKernel;
  bool is_in_graph : 1 = false;
  bool is_repeated : 1 = false;
  bool is_autotuning : 1 = false;
  bool communicates : 1 = false;
  uint32_t more_copies : 19 = 0;
  bool is_taken : 1 = false;  // a span that is in the SpanLog already

  static constexpr uint32_t kMostMoreCopies = (1U << 19) - 1;

  [[nodiscard]] bool runs_kernels() const { return kind <= Kind::kGraph; }
  [[nodiscard]] bool is_gpu_work() const { return kind <= Kind::kCopy; }
  // How many kernels, copies or calls it stands for.
  [[nodiscard]] uint64_t count() const { return kind == Kind::kGraph ? bytes : 1 + more_copies; }

  // A sample of the host has no use for the members about GPU work, and keeps its own in them.
  static Event of(const proto::HostSample& row) {
    return {.start_ns = row.start_ns,
            .end_ns = end_of(row.start_ns, row.duration_ns),
            .call_ns = row.period_us,
            .bytes = row.count,
            .thread = row.thread,
            .site_cost = row.site,
            .range = row.gil_holder,
            .key = static_cast<uint32_t>(row.state),
            .kind = Kind::kHostSample};
  }
  [[nodiscard]] proto::HostSample host_sample() const {
    return {start_ns,
            end_ns - start_ns,
            thread,
            static_cast<uint32_t>(bytes),
            static_cast<uint32_t>(call_ns),
            static_cast<wire::HostState>(key),
            site_cost,
            range};
  }
};
static_assert(sizeof(Event) == 64);

}  // namespace warpwise::reporter::account
