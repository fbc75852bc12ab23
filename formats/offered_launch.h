#pragma once

#include <string>

#include "formats/variant.h"

namespace warpwise {

// A launch that the program is about to make. See Offer in proto/tuning.proto.
struct OfferedLaunch {
  std::string kernel;
  std::string gpu;
  Variant original;
  uint32_t dynamic_shared_bytes = 0;
  uint64_t launches = 0;
  std::string why_not;
};

}  // namespace warpwise
