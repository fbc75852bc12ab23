#pragma once

#include "tuner/proof/liveness.h"

// What a kernel may do and still be proved: work that each thread does alone, on its own registers and on
// memory that belongs to no block.
namespace warpwise::tuner {

// Whether the instruction is on the list, and only computes its destination from its sources.
bool is_pure(const ptx::Instruction& instruction);

struct Obstacle {
  // Each includes the ones before.
  enum class Severity : uint8_t {
    kNeedsItsBlock,
    kMayTellThreadsApart,  // even those that have the same indices
    kPrints,
    kIrreversible,  // it changes something that no trial can restore
  };
  std::string what;  // "uses shared memory"
  Severity severity = Severity::kMayTellThreadsApart;
};

// The first thing in the function that is not on the list, with the highest severity of them all. Atomics are
// left to atomics.h.
std::optional<Obstacle> find_obstacle(const LiveCode& code, const ptx::Module& module);

}  // namespace warpwise::tuner
