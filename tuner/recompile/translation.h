#pragma once

#include "tuner/recompile/accesses.h"

namespace warpwise::tuner::recompile {

struct Translation {
  std::string text;                    // CUDA C++, which must follow kPrelude
  std::vector<std::string> variables;  // as in Code
};

// The kernel with its own name and parameters, for launches with this block and as `made_for` says. With no
// block, and so with nothing assumed, it serves any launch. Throws Untranslatable.
Translation translate(const KernelCode& code, const Accesses& accesses,
                      std::optional<Dim3> block = std::nullopt, const formats::Specialisation& made_for = {});

}  // namespace warpwise::tuner::recompile
