#include "inject/stacks/cudnn_search.h"

#include <algorithm>

#include "os/framework_module.h"

namespace warpwise::inject {
namespace {

bool is_of_convolution(const proto::Frame& frame) {
  return frame.is_operator ? frame.function.find("convolution") != std::string::npos
                           : os::file_name(frame.module).starts_with("libcudnn");
}

}  // namespace

uint32_t CudnnSearch::site_in_search(Catalog& catalog, uint32_t site) {
  if (site == 0) return 0;
  return sites_.get(mixed(0, site), [&]() -> uint32_t {
    std::vector<proto::Frame> frames = catalog.site_path(site).copied_frames();
    if (std::ranges::none_of(frames, is_of_convolution)) return 0;
    frames.insert(frames.begin(), {.is_range = true, .function = std::string(proto::kCudnnSearch)});
    return catalog.intern_site(frames);
  });
}

}  // namespace warpwise::inject
