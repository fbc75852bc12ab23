#pragma once

#include "formats/offered_launch.h"
#include "tuner/recompile/accesses.h"

// What may be assumed of a kernel's launches, given one of them.
namespace warpwise::tuner::recompile {

// The arguments that are the same in this launch and in all the samples. None is an address or a handle.
std::vector<formats::ConstantArgument> constant_arguments(const Accesses& accesses,
                                                          const OfferedLaunch& launch,
                                                          std::span<const ArgumentSample> samples);

// Sets the pointers and offsets, with __restrict__ on each of the wanted ones for which that is true in this
// launch. Where different allocations do not show that, it tries ranges.
void restrict_pointers(formats::Specialisation& made_for, const std::set<ArgumentPlace>& wanted,
                       const KernelCode& code, const Accesses& accesses, const OfferedLaunch& launch);

// Memory that the launch may write, and is known not to read.
std::vector<formats::Extent> pure_outputs(const KernelCode& code, const Accesses& accesses,
                                          const OfferedLaunch& launch);

}  // namespace warpwise::tuner::recompile
