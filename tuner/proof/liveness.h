#pragma once

#include "ptx/body.h"
#include "tuner/proof/indices.h"

namespace warpwise::tuner {

// A function without the arithmetic whose result reaches no memory, branch or call, which a debug build is
// full of.
struct LiveCode {
  const ptx::Body* body = nullptr;
  std::vector<const ptx::Instruction*> instructions;          // with a null one for each label
  std::vector<std::vector<const ptx::Instruction*>> writers;  // of each register, dead ones too
  std::vector<bool> is_read;                                  // of each register
  IndexSet indices;                                           // that it reads
};

LiveCode find_live_code(const ptx::Body& body);

}  // namespace warpwise::tuner
