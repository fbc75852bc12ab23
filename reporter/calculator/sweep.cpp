#include "reporter/calculator/sweep.h"

#include <set>

namespace warpwise::reporter::calculator {

Sweep sweep(const Answer& answer, Axis axis) {
  const occupancy::Limits& limits = answer.question.limits;
  struct Span {
    uint64_t first, last, step, present;
  };
  const Span spans[] = {
      {occupancy::kWarpThreads, limits.max_threads_per_block, occupancy::kWarpThreads, answer.demand.threads},
      {1, limits.max_registers_per_thread, 1, answer.demand.registers},
      {0, limits.max_shared_bytes_per_block, limits.shared_unit_bytes, answer.demand.shared_bytes}};
  const Span& span = spans[static_cast<size_t>(axis)];
  std::set<uint64_t> values = {span.present};
  for (uint64_t value = span.first; value <= span.last; value += span.step) values.insert(value);

  Sweep result{axis, span.present};
  for (const uint64_t value : values) {
    occupancy::Demand demand = answer.demand;
    if (axis == Axis::kBlock) demand = answer.question.kernel.demand(static_cast<uint32_t>(value));
    if (axis == Axis::kRegisters) demand.registers = static_cast<uint32_t>(value);
    if (axis == Axis::kShared) demand.shared_bytes = value;
    result.points.push_back({value, occupancy::calculate(limits, demand)});
  }
  return result;
}

}  // namespace warpwise::reporter::calculator
