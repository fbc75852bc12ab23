#pragma once

#include "tuner/proof/body.h"

// What a kernel may do and still be proved: work that each thread does alone, on its own registers and on
// memory that belongs to no block.
namespace warpwise::tuner {

enum class Effect : uint8_t {
  kComputes,  // its first operand, from the others alone
  kLoads,     // its first operand, from memory or hidden state
  kActs,      // it writes no register
};

// Empty for an opcode that is not on the list.
std::optional<Effect> effect_of(const Instruction& instruction);

struct Obstacle {
  // Each includes the ones before.
  enum class Reach : uint8_t {
    kBlock,     // it ties the kernel to its block
    kIdentity,  // threads may tell themselves apart by it
    kOutside,   // it changes something that no trial can put back
  };
  std::string what;  // "uses shared memory"
  Reach reach = Reach::kIdentity;
};

// The first thing in the function that is not on the list, with the furthest reach of them all.
std::optional<Obstacle> find_obstacle(const Body& body, const binary::PtxModule& module);

}  // namespace warpwise::tuner
