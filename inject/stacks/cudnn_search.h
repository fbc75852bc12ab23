#pragma once

#include "inject/platform/id_cache.h"
#include "inject/record/catalog.h"

namespace warpwise::inject {

// Follows one thread through the search for a convolution's fastest algorithm, as under cudnn.benchmark or in
// cudnnFind*. Nothing else reads the time between two events from inside a convolution.
class CudnnSearch {
 public:
  // After the calls of these names. `site` is that of the call.
  void elapsed_time_read(Catalog& catalog, uint32_t site) {
    if (site_in_search(catalog, site) != 0) work_left_ = kMostWorkOfCandidate;
  }
  void event_destroyed() { work_left_ = 0; }

  // The site for work that is submitted from `site`. During a search it has a frame that says so.
  uint32_t site_of_work(Catalog& catalog, uint32_t site) {
    if (work_left_ == 0) [[likely]]
      return site;
    const uint32_t marked = site_in_search(catalog, site);
    work_left_ = marked == 0 ? 0 : work_left_ - 1;
    return marked == 0 ? site : marked;
  }

 private:
  // This ends a search that keeps its events. A candidate for a depthwise convolution may launch several
  // kernels for each of thousands of groups.
  static constexpr uint32_t kMostWorkOfCandidate = 1 << 16;

  // 0 unless the site is inside a convolution.
  uint32_t site_in_search(Catalog& catalog, uint32_t site);

  uint32_t work_left_ = 0;
  IdCache sites_;
};

}  // namespace warpwise::inject
