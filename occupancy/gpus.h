#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpwise::occupancy {

struct Gpu {
  std::string_view name;
  uint32_t capability = 0;
  std::optional<uint32_t> sms;
};

struct FoundGpu : Gpu {
  std::string slice;  // of MIG, such as "1g.10gb"
  std::string note;   // on a number of SMs that is unknown, or could be another
};

std::span<const Gpu> all_gpus();

// Ignores case, spacing, brand words and memory sizes that make no difference: "rtx4090" and
// "NVIDIA H100 80GB HBM3" both match.
std::optional<FoundGpu> find_gpu(std::string_view name);

// The known GPUs whose names are most like this one, closest first.
std::vector<Gpu> nearest_gpus(std::string_view name, size_t count);

}  // namespace warpwise::occupancy
