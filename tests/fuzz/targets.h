#pragma once

#include <span>
#include <string_view>

namespace warpwise::tests {

// Gives any bytes to a parser, and what that accepts to the code that uses it. The right answers are a return
// and an InputError, and any other exception is a fault. The inputs that are kept are in inputs/NAME.
struct FuzzTarget {
  std::string_view name;
  void (*read)(std::string_view bytes);
};

std::span<const FuzzTarget> fuzz_targets();

}  // namespace warpwise::tests
