#pragma once

#include <optional>
#include <string_view>

#include "proto/events.pb.h"

namespace warpwise::inject {

// The little of a function's machine code that explains a stall. From compute capability 7.0 on, each
// instruction has 16 bytes, with its opcode and its scoreboards at fixed places. Any offset is safe.
class Instructions {
 public:
  static constexpr uint64_t kBytes = 16;

  explicit Instructions(std::string_view section) : code_(section) {}

  [[nodiscard]] wire::Instruction kind_at(uint64_t offset) const;
  // The nearest earlier instruction for which this one waits, with a scoreboard or at a fence. Empty if there
  // is none before it, as for a load that the previous iteration of a loop has made.
  [[nodiscard]] std::optional<uint64_t> awaited_by(uint64_t offset, wire::Stall stall) const;
  [[nodiscard]] bool calls(uint64_t offset, uint64_t target) const;

 private:
  [[nodiscard]] std::optional<uint64_t> last_write_before(uint64_t offset) const;
  // Bits of the instruction that lie within one of its two halves.
  [[nodiscard]] uint64_t field(uint64_t offset, unsigned first, unsigned count) const;

  std::string_view code_;
};

}  // namespace warpwise::inject
