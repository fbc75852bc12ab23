#include "reporter/model/selection.h"

#include <algorithm>
#include <unordered_map>

namespace warpwise::reporter {
namespace {

using Entry = const Configuration&;

// The figure that most needs a look comes first, and unknown ones last.
constexpr SortKey kSortKeys[] = {
    {"time", [](Entry a, Entry b) { return a.times.weight_ns() > b.times.weight_ns(); }},
    {"launches", [](Entry a, Entry b) { return a.times.launches > b.times.launches; }},
    {"median", [](Entry a, Entry b) { return a.times.median_ns > b.times.median_ns; }},
    {"occupancy",
     [](Entry a, Entry b) {
       return a.theoretical_occupancy.value_or(2) < b.theoretical_occupancy.value_or(2);
     }},
    {"achieved",
     [](Entry a, Entry b) {
       return a.achieved_occupancy().value_or(2) < b.achieved_occupancy().value_or(2);
     }},
    {"registers", [](Entry a, Entry b) { return a.registers > b.registers; }},
    {"name", [](Entry a, Entry b) { return a.name->brief < b.name->brief; }},
};

}  // namespace

std::span<const SortKey> sort_keys() { return kSortKeys; }

void keep_matching(Summary& summary, const Pattern& pattern) {
  const auto differs = [&](const auto& entry) { return !pattern.matches(*entry.name); };
  summary.omitted_configurations += std::erase_if(summary.configurations, differs);
  std::erase_if(summary.rejections, differs);
  if (!summary.ranges) return;
  for (Range& range : *summary.ranges) std::erase_if(range.kernels, differs);
  std::erase_if(*summary.ranges, [](const Range& range) { return range.kernels.empty(); });
}

void keep_first(Summary& summary, size_t count) {
  const size_t kept = std::min(count, summary.configurations.size());
  summary.omitted_configurations += summary.configurations.size() - kept;
  summary.configurations.resize(kept);
}

void keep_first_kernels(Summary& summary, size_t count, bool by_total_time) {
  std::unordered_map<const KernelName*, double> totals_ns;
  std::vector<const KernelName*> kernels;
  for (const Configuration& entry : summary.configurations) {
    if (!totals_ns.contains(entry.name.get())) kernels.push_back(entry.name.get());
    totals_ns[entry.name.get()] += entry.times.weight_ns();
  }
  if (by_total_time)
    std::ranges::stable_sort(kernels, std::greater(),
                             [&](const KernelName* name) { return totals_ns[name]; });
  for (size_t index = count; index < kernels.size(); ++index) totals_ns.erase(kernels[index]);
  summary.omitted_configurations += std::erase_if(
      summary.configurations, [&](Entry entry) { return !totals_ns.contains(entry.name.get()); });
}

void sort_configurations(Summary& summary, const SortKey& key) {
  // Sorting moves these large entries about even when they are in order, as they are by default.
  if (!std::ranges::is_sorted(summary.configurations, key.before))
    std::ranges::stable_sort(summary.configurations, key.before);
}

}  // namespace warpwise::reporter
