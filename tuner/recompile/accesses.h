#pragma once

#include "tuner/recompile/kernel_code.h"

namespace warpwise::tuner::recompile {

// What a kernel does with its arguments and with global memory.
struct Accesses {
  struct Use {
    bool is_read = false;
    bool is_written = false;
    bool may_be_polled = false;      // in a wait for another's write
    bool is_surely_pointer = false;  // and not an offset that is added to one
  };

  std::map<ArgumentPlace, Use> addresses;  // each argument from which an address is made
  std::set<ArgumentPlace> values;  // each that is loaded, but for the handles of textures and surfaces
  // The arguments of each address that has no other origin. One of them must be a pointer.
  std::set<std::vector<ArgumentPlace>> sums;
  bool reads_unknown = false;  // through a pointer of unknown origin, such as one that was loaded
  bool writes_unknown = false;
  bool polls_unknown = false;
  // It has a barrier, a warp-level operation, a fence, an atomic or a volatile access, so that one thread may
  // read what another has written.
  bool synchronises = false;
  // By a volatile load or an atomic's result, it may learn that another block or GPU has written what it then
  // reads.
  bool may_await_blocks = false;
  bool polls = false;      // It may also branch on that, and so wait. A progress counter is no such case.
  bool has_fence = false;  // with which it may wait for other blocks by plain loads
  bool exits_in_callee = false;

  // An access of unknown origin, as in a called function or through a pointer that was kept in local memory,
  // may belong to any argument. What each of those reaches is then unknown.
  [[nodiscard]] bool are_all_known() const { return !reads_unknown && !writes_unknown; }
  // Whether __restrict__ is true of a pointer that overlaps no other.
  [[nodiscard]] bool may_restrict(const Use& use) const {
    return are_all_known() && !may_await_blocks && (!use.is_written || !synchronises);
  }
};

Accesses find_accesses(const KernelCode& code);

// The address of a load, a store or an atomic that may be in global memory. Null for anything else.
const ptx::Operand* global_address_in(const ptx::Instruction& instruction);

}  // namespace warpwise::tuner::recompile
