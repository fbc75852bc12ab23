#pragma once

#include <stdexcept>

namespace warpwise {

// Something that the user gave is wrong. The message names the cause and, where there is one, the fix.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace warpwise
