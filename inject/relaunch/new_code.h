#pragma once

#include "formats/variant.h"
#include "inject/relaunch/modules.h"
#include "inject/relaunch/tuning_driver.h"

namespace warpwise::inject {

// A recompiled kernel, loaded into the current context beside its original.
class NewCode {
 public:
  // Throws DriverError.
  NewCode(const Code& code, CUfunction original, const KernelModule& loaded);

  [[nodiscard]] CUfunction function() const { return function_; }

 private:
  Owned<CUmodule> module_{tuning_driver().module_unload};
  CUfunction function_ = nullptr;
};

// The addresses of the variables that the code shares with the original. Throws DriverError.
std::vector<uint64_t> variable_addresses(const Code& code, const KernelModule& loaded);

}  // namespace warpwise::inject
