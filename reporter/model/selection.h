#pragma once

#include <span>

#include "reporter/model/pattern.h"

namespace warpwise::reporter {

struct SortKey {
  std::string_view name;
  bool (*before)(const Configuration&, const Configuration&);
};
// The first is the default.
std::span<const SortKey> sort_keys();

void keep_matching(Summary& summary, const Pattern& pattern);
void keep_first(Summary& summary, size_t count);
// With all their configurations.
void keep_first_kernels(Summary& summary, size_t count, bool by_total_time);
// Ties keep their order, which starts as that of GPU time.
void sort_configurations(Summary& summary, const SortKey& key);

}  // namespace warpwise::reporter
