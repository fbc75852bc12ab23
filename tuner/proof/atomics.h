#pragma once

#include "tuner/proof/liveness.h"

// Another shape runs threads in another order. Atomics give the same result in any order if they are all one
// commutative integer operation, nothing uses what they return, and nothing else touches their memory.
namespace warpwise::tuner {

bool has_atomics(const LiveCode& code);

// `functions` are a kernel and then all that it calls. Returns the end of a sentence such as "it uses atomics
// whose result is used (...)", or nothing if the order cannot matter.
std::string why_atomics_need_order(std::span<const LiveCode* const> functions);

}  // namespace warpwise::tuner
