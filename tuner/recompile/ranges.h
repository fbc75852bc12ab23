#pragma once

#include "tuner/recompile/kernel_code.h"

namespace warpwise::tuner::recompile {

using Ranges = std::map<ArgumentPlace, formats::PointerArgument::Range>;

// Bounds the bytes that a launch can reach through each of `made_for.pointers`, from its constants and its
// grid alone. A pointer is left out if that is not enough, as where an index comes from memory.
Ranges find_ranges(const KernelCode& code, Dim3 block, const formats::Specialisation& made_for);

}  // namespace warpwise::tuner::recompile
