#pragma once

#include <unordered_map>

#include "reporter/model/summary.h"

namespace warpwise::reporter::compare {

// A kernel's name without the parts that change from build to build.
std::string stable_name(const KernelName& name);

// All the configurations of one kernel on one side.
using Kernel = std::vector<const Configuration*>;

// One of the two is empty for a kernel that is new or gone.
struct Match {
  Kernel base;
  Kernel changed;
  bool is_ambiguous = false;  // several kernels share a stable name, and are taken together
  std::string paired_by;      // what the two have in common, if it is not their name

  [[nodiscard]] const std::shared_ptr<const KernelName>& name() const {
    return (changed.empty() ? base : changed).front()->name;
  }
};

// The sides must outlive it.
class KernelMatcher {
 public:
  std::vector<Match> match(const Summary& base, const Summary& changed);

 private:
  std::unordered_map<std::string_view, std::string> stable_names_;
};

}  // namespace warpwise::reporter::compare
