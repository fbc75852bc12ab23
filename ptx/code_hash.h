#pragma once

#include "ptx/module.h"

namespace warpwise::ptx {

// What ties a plan's rule to a kernel's code. Other kernels, comments and line information do not change it.
struct CodeHash {
  // Of the kernel, all that it calls, and the module's declarations that any of them uses.
  std::string value;
  // Without the declarations, as warpwise 0.1.0 wrote it. For a kernel that uses none, the two are equal.
  std::string of_functions;

  [[nodiscard]] bool matches(std::string_view in_plan) const {
    return in_plan == value || in_plan == of_functions;
  }
};

// Throws InputError.
CodeHash code_hash(const Module& module, const Function& kernel);

}  // namespace warpwise::ptx
