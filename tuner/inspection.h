#pragma once

#include "tuner/proof/prover.h"

namespace warpwise::tuner {

struct Inspection {
  struct Kernel {
    std::string mangled_name;
    Verdict verdict;
    std::string code;  // its hash in a plan, for the first PTX that has it
  };
  std::vector<Kernel> kernels;  // each name once, reshapable only if all its PTX in the file is
  std::vector<std::string> notes;
};

// Of an executable, a shared library, an object, a fatbin, a cubin or PTX. Throws InputError.
Inspection inspect(std::string_view file);

}  // namespace warpwise::tuner
