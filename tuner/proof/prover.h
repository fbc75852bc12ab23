#pragma once

#include <memory>

#include "occupancy/reshape.h"
#include "ptx/module.h"

namespace warpwise::tuner {

inline constexpr const char* kRaceAssumption = "The proof assumes that a kernel has no data race.";

// What is known of a kernel. The defaults claim nothing.
struct Verdict {
  occupancy::FreeAxes free_axes;  // proved
  std::string reason;             // why those axes are free, or why none is
  bool works_alone = false;       // a thread does the same in any block, given its old indices
  // The axes that the kernel is known never to read.
  std::array<bool, 3> ignores_thread{};
  std::array<bool, 3> ignores_block{};
  bool may_read_grid_size = true;
  bool may_wait = true;  // for another kernel: it may read memory in a way that sees the other's writes
  bool has_unknown_code = true;
  bool may_print = false;
  bool is_irreversible = false;      // it changes something that no trial can restore
  bool has_ordered_atomics = false;  // whose order can change its result, as that of float additions does
  bool works_alone_but_for_those = false;

  // Says how threads of this launch repeat each other's work. Empty if they are not known to.
  [[nodiscard]] std::string repetition_in(Dim3 grid, Dim3 block) const;
};

// Decides whether kernels can tell apart two shapes that cover the same threads.
class Prover {
 public:
  explicit Prover(const ptx::Module& module);
  ~Prover();
  Prover(const Prover&) = delete;
  Prover& operator=(const Prover&) = delete;

  // Throws InputError for damaged PTX.
  Verdict verdict(const ptx::Function& kernel);

 private:
  struct Function;
  Function& analysed(const ptx::Function& function);
  std::vector<Function*> reachable_from(const ptx::Function& kernel);

  const ptx::Module& module_;
  std::map<const ptx::Function*, std::unique_ptr<Function>> functions_;
};

}  // namespace warpwise::tuner
