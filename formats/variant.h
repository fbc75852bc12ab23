#pragma once

#include <optional>

#include "occupancy/dim3.h"

namespace warpwise {

// One way to run a launch. The search proposes it, replay times it, the plan stores it and apply launches it.
struct Variant {
  Dim3 grid;
  Dim3 block;
  std::optional<uint32_t> carve_out_percent;  // empty leaves the choice to the program or the driver

  auto operator<=>(const Variant&) const = default;
};

}  // namespace warpwise
