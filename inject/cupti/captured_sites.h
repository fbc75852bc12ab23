#pragma once

#include <mutex>
#include <unordered_map>

#include "inject/record/definitions.h"

namespace warpwise::inject::cupti {

// The site at which each kernel node of a graph was captured, by CUPTI's id of the node. A record can arrive
// long after its graph is destroyed, so a node is forgotten only once very many others have been used since.
class CapturedSites {
 public:
  void add(uint64_t node, uint32_t site, const Kernel* kernel) {
    const std::lock_guard lock(mutex_);
    keep(node, {site, kernel});
  }

  // An executable graph has copies of the nodes. CUPTI does not tell of those from its child graphs.
  void add_copy(uint64_t original, uint64_t copy) {
    const std::lock_guard lock(mutex_);
    if (const Captured captured = find(original); captured.site != 0) keep(copy, captured);
  }

  // 0 if unknown, or if an update has given the node another kernel.
  uint32_t site_of(uint64_t node, const Kernel& kernel) {
    const std::lock_guard lock(mutex_);
    const auto [site, captured] = find(node);
    return site != 0 && (captured == &kernel || captured->mangled_name == kernel.mangled_name) ? site : 0;
  }

 private:
  static constexpr size_t kMaxRecent = size_t{1} << 17;

  struct Captured {
    uint32_t site = 0;
    const Kernel* kernel = nullptr;
  };

  void keep(uint64_t node, Captured captured) {
    if (recent_.size() == kMaxRecent) older_ = std::exchange(recent_, {});
    recent_[node] = captured;
  }

  Captured find(uint64_t node) {
    if (const auto found = recent_.find(node); found != recent_.end()) return found->second;
    const auto old = older_.extract(node);
    if (old) keep(node, old.mapped());
    return old ? old.mapped() : Captured();
  }

  std::mutex mutex_;
  std::unordered_map<uint64_t, Captured> recent_;
  std::unordered_map<uint64_t, Captured> older_;
};

}  // namespace warpwise::inject::cupti
