#pragma once

#include "occupancy/dim3.h"
#include "ptx/body.h"

// Runs the integer part of PTX on the host, so that a proof can be held against results without a GPU. It
// follows the PTX manual, and shares nothing with the proof but the parser.
namespace warpwise::tests {

struct ThreadPosition {
  Dim3 thread;
  Dim3 block_size;
  Dim3 block;
  Dim3 grid_size;
};

// A store or a reduction.
struct Write {
  uint64_t address = 0;
  uint64_t value = 0;

  auto operator<=>(const Write&) const = default;
};

// What one thread writes, in order. Each parameter has the value `argument`, and a load gives a hash of its
// address. Throws std::logic_error for an instruction that it does not know.
std::vector<Write> run_thread(const ptx::Body& kernel, const ThreadPosition& position, uint64_t argument);

}  // namespace warpwise::tests
