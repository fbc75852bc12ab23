#include "reporter/model/summary.h"

namespace warpwise::reporter {

double Times::weight_ns() const {
  if (total_ns) return static_cast<double>(*total_ns);
  return static_cast<double>(at_most_ns.value_or(0)) * static_cast<double>(launches);
}

occupancy::Demand Launch::demand() const {
  return {static_cast<uint32_t>(std::min<uint64_t>(block.value().volume(), UINT32_MAX)),
          registers.value_or(0),
          uint64_t{static_shared_bytes.value_or(0)} + dynamic_shared_bytes.value_or(0)};
}

std::string Rank::label() const {
  if (number) return "rank " + std::to_string(*number);
  return pid == 0 ? file : "process " + std::to_string(pid);
}

void add_known(std::optional<uint64_t>& total, std::optional<uint64_t> part) {
  if (part) total = total.value_or(0) + *part;
}

}  // namespace warpwise::reporter
