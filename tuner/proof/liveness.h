#pragma once

#include "tuner/proof/body.h"

namespace warpwise::tuner {

// Removes the arithmetic whose result reaches no memory, branch or call, which a debug build is full of.
// Returns the thread and block numbers that the rest reads.
IndexSet remove_dead_code(Body& body);

}  // namespace warpwise::tuner
