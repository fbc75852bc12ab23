#pragma once

#include "formats/offered_launch.h"
#include "tuner/recompile/accesses.h"

// What may be assumed of a kernel's launches, given one of them.
namespace warpwise::tuner::recompile {

// The arguments that are the same in this launch and in all the surveyed ones. None is an address or a
// handle.
std::vector<formats::ConstantArgument> constant_arguments(const Accesses& accesses,
                                                          const OfferedLaunch& launch,
                                                          std::span<const SurveyedLaunch> surveyed);

// What a kernel's pointers reach, worked out once for all of its variants. All arguments must outlive it.
class PointerFacts {
 public:
  PointerFacts(const KernelCode& code, const Accesses& accesses, const OfferedLaunch& launch,
               std::span<const SurveyedLaunch> surveyed, bool has_one_grid, uint32_t any_block_up_to = 0);

  // Sets all that concerns pointers, with __restrict__ on each wanted one that is apart from the others in
  // this launch. If `made_for` needs constants anyway, it may also rely on the sizes of this launch.
  void restrict_pointers(formats::Specialisation& made_for, const std::set<ArgumentPlace>& wanted);

 private:
  // With the reach of each pointer, and what that was worked out from.
  const formats::Specialisation& reaches(bool is_for_these_sizes);

  const KernelCode& code_;
  const Accesses& accesses_;
  const OfferedLaunch& launch_;
  std::span<const SurveyedLaunch> surveyed_;
  bool has_one_grid_;
  uint32_t any_block_up_to_;
  std::map<bool, formats::Specialisation> reaches_;
};

// Memory that the launch may write, and is known not to read.
std::vector<formats::Extent> pure_outputs(const KernelCode& code, const Accesses& accesses,
                                          const OfferedLaunch& launch);

}  // namespace warpwise::tuner::recompile
