#include "reporter/model/memory.h"

namespace warpwise::reporter {

std::vector<MemoryHolder> holders_by_line(std::span<const MemoryHolder> holders) {
  std::map<decltype(CallSite().place()), size_t> places;
  std::vector<MemoryHolder> sums;
  for (const MemoryHolder& holder : holders) {
    const auto [known, is_new] = places.try_emplace(holder.place(), sums.size());
    if (is_new) {
      sums.push_back(holder);
      continue;
    }
    MemoryHolder& sum = sums[known->second];
    if (sum.module != holder.module) sum.module.clear();
    if (sum.operation != holder.operation) sum.operation.clear();
    if (sum.role != holder.role) sum.role = MemoryRole::kNone;
    sum.count += holder.count;
    sum.bytes += holder.bytes;
  }
  std::ranges::stable_sort(sums, std::greater(), &MemoryHolder::bytes);
  return sums;
}

}  // namespace warpwise::reporter
