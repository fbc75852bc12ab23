#include <fmt/core.h>

#include "reporter/advice/rules.h"
#include "reporter/model/units.h"

namespace warpwise::reporter::advice {

std::optional<Finding> local_memory(const Subject& subject) {
  // sin, cos and printf each bring a frame of up to this size, which is hardly ever touched.
  constexpr uint32_t kHarmlessBytes = 48;
  const uint32_t bytes = subject.configuration.local_bytes.value_or(0);
  if (bytes <= kHarmlessBytes) return std::nullopt;
  return Finding{
      .cause = fmt::format("Each thread keeps {} bytes in local memory, which is as slow as global memory",
                           count_text(bytes)),
      .change =
          "Index its arrays by constants (unroll their loops), or loosen a register limit that makes it "
          "spill",
      .caution = "nvcc -Xptxas -v tells spills from arrays"};
}

}  // namespace warpwise::reporter::advice
