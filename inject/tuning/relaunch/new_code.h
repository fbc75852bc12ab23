#pragma once

#include "formats/variant.h"
#include "inject/tuning/relaunch/modules.h"
#include "inject/tuning/relaunch/tuning_driver.h"

namespace warpwise::inject {

// A recompiled kernel, loaded into the current context beside its original.
class NewCode {
 public:
  // The driver waits for all of the context's work before it loads a module. Both throw DriverError.
  NewCode(const Code& code, const std::string& kernel, std::span<const uint64_t> variable_addresses);
  // Checks that it takes the same arguments, and gives it the original's attributes.
  void stand_in_for(CUfunction original) const;

  [[nodiscard]] CUfunction function() const { return function_; }
  // Of a variable of its own. Empty if it has none of that name. Throws DriverError.
  [[nodiscard]] std::optional<uint64_t> address_of(const char* variable) const;

 private:
  const Code& code_;
  Owned<CUmodule> module_{tuning_driver().module_unload};
  CUfunction function_ = nullptr;
};

// The addresses of the variables that the code shares with the original. Throws DriverError.
std::vector<uint64_t> variable_addresses(const Code& code, const KernelModule& loaded);

}  // namespace warpwise::inject
