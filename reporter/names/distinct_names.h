#pragma once

#include <unordered_map>

#include "reporter/model/summary.h"

namespace warpwise::reporter {

// The short names of a summary's kernels. Those that would be equal get the first words in which their full
// names differ.
class DistinctNames {
 public:
  explicit DistinctNames(const Summary& summary);
  explicit DistinctNames(const std::vector<const KernelName*>& names);
  std::string operator[](const KernelName& name) const;

 private:
  std::unordered_map<const KernelName*, std::string> differences_;
};

}  // namespace warpwise::reporter
