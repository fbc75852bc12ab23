#pragma once

#include "ptx/body.h"

namespace warpwise::tuner::recompile {

// Compilers read a structure through a register that holds its address. Where that is at a fixed place in a
// parameter, this makes the load name the parameter.
void fold_parameter_addresses(ptx::Body& kernel);

}  // namespace warpwise::tuner::recompile
