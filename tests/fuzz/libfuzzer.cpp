// Runs the target that the variable FUZZ_TARGET names. See scripts/fuzz.

#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/targets.h"
#include "text/input_error.h"

namespace warpwise::tests {
namespace {

const FuzzTarget& chosen_target() {
  const char* name = std::getenv("FUZZ_TARGET");
  for (const FuzzTarget& target : fuzz_targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  throw std::invalid_argument("FUZZ_TARGET must name a folder of tests/fuzz/inputs");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const FuzzTarget& target = chosen_target();
  try {
    target.read({reinterpret_cast<const char*>(data), size});
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}

}  // namespace warpwise::tests
