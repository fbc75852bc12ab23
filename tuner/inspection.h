#pragma once

#include <functional>
#include "tuner/proof/prover.h"

namespace warpwise::tuner {

struct Inspection {
  struct KernelVerdict {
    std::string mangled_name;
    Verdict verdict;
    std::string code;                                    // its hash in a plan, for the first PTX that has it
    std::string why_not_recompilable = "it has no PTX";  // empty if it can be
    std::string translation;                             // of that PTX, if it was asked for
  };
  std::vector<KernelVerdict> kernels;  // each name once, reshapable only if all its PTX in the file is
  std::vector<std::string> notes;
};

// Of an executable, a shared library, an object, a fatbin, a cubin or PTX. Throws InputError.
Inspection inspect(std::string_view file,
                   const std::function<bool(const std::string&)>& wants_translation = nullptr);
// Only the verdicts, and only of the wanted kernels that have PTX.
Inspection prove(std::string_view file, const std::function<bool(const std::string&)>& is_wanted);

}  // namespace warpwise::tuner
