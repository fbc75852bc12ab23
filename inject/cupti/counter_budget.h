#pragma once

#include <atomic>
#include <cstdint>

namespace warpwise::inject {

// On an H100 the SMs' own counters take 3 ms to read, and the throughputs five times as long. Once a context
// has read throughputs, all its readings are that slow.
enum class Depth : uint8_t { kOccupancy, kThroughputs };

// What is known of one configuration, for deciding when to measure it.
struct CounterHistory {
  std::atomic<uint64_t> gpu_ns{0};
  std::atomic<uint64_t> again_at_gpu_ns{0};  // 0 until it has been measured
  std::atomic<uint32_t> attempts{0};
  std::atomic<bool> lacks_throughputs{false};
};

// Shares out the time that measuring may add to a process. Nothing is known of a kernel before it has run, so
// the first half goes to configurations as they appear. The rest is kept for those that turn out costly.
class CounterBudget {
 public:
  explicit CounterBudget(uint64_t budget_ns) : budget_ns_(budget_ns) {}

  [[nodiscard]] bool wants(const CounterHistory& history) const;
  // Throughputs serve only advice, which a framework's many small kernels do not get.
  [[nodiscard]] Depth depth_for(const CounterHistory& history, bool is_of_framework) const;
  [[nodiscard]] bool is_spent() const { return spent_ns_ >= budget_ns_; }

  void ran(CounterHistory& history, uint64_t duration_ns);
  void attempted(CounterHistory& history, uint64_t cost_ns, bool measured, Depth depth = Depth::kThroughputs);

 private:
  [[nodiscard]] bool is_costly(const CounterHistory& history) const;

  uint64_t budget_ns_;

  std::atomic<uint64_t> spent_ns_{0};
  std::atomic<uint64_t> last_cost_ns_{1};
  std::atomic<uint64_t> all_gpu_ns_{0};
};

}  // namespace warpwise::inject
